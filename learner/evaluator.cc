#include "learner/evaluator.h"

#include <algorithm>
#include <utility>

#include "actors/action_choice.h"
#include "envs/environment_batch.h"

namespace hogpen {
namespace {

constexpr int kMaxEnvironments = 25;

}  // namespace

Evaluator::Evaluator(const Config& config, EnvironmentKind environment, Engine& engine,
                     const Scoreboard& scoreboard, Track track)
    : config_(config),
      environment_(std::move(environment)),
      engine_(engine),
      scoreboard_(scoreboard),
      track_(track),
      stream_(engine.device().MakeStream()),
      // The second half takes the last observations of episodes, which nothing reads.
      observations_(engine.MakeInputBuffer({.rows = 2 * kMaxEnvironments})),
      predictor_(
          engine.MakePredictor({.max_rows = kMaxEnvironments, .weights = Weights::kSnapshot})) {}

void Evaluator::EvaluateIfDue() {
  if (!config_.eval.every || scoreboard_.stopping()) return;
  const int64_t steps = scoreboard_.Sum().steps;
  if (steps / *config_.eval.every == periods_done_) return;
  periods_done_ = steps / *config_.eval.every;

  const std::unique_ptr<gpu::Scope> scope = stream_->Enter();
  track_.Switch(Activity::kCopies);
  engine_.CopyWeights(Weights::kOnline, Weights::kSnapshot);
  const Cancel cancel = [this] { return scoreboard_.stopping(); };
  const StreamKey fresh{.seed = static_cast<uint64_t>(config_.seed),
                        .purpose = Purpose::kPeriodicEvaluation,
                        .restart = static_cast<int>(periods_done_)};
  const std::optional<Evaluation> periodic = Play(steps, config_.eval.episodes, fresh, cancel);
  if (!periodic) return;
  {
    const std::scoped_lock lock(mutex_);
    new_.push_back(*periodic);
  }

  const std::optional<double> goal = config_.stop.mean_return;
  if (!goal || periodic->mean_return < *goal) return;
  if (const auto final = Final(steps, cancel); final && final->mean_return >= *goal) {
    success_ = final;
    scoreboard_.Stop();
  }
}

std::optional<Evaluation> Evaluator::Final(int64_t steps, const Cancel& cancel) {
  return Play(steps, config_.eval.final_episodes,
              {.seed = static_cast<uint64_t>(config_.seed), .purpose = Purpose::kFinalEvaluation},
              cancel);
}

std::vector<Evaluation> Evaluator::TakeNew() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(new_, {});
}

std::optional<Evaluation> Evaluator::Play(int64_t steps, int episodes, StreamKey key,
                                          const Cancel& cancel) {
  track_.Switch(Activity::kEnvironment);
  const int envs = std::min(episodes, kMaxEnvironments);
  EnvironmentBatch batch(environment_, envs, key);
  batch.Reset(observations_->bytes(0, envs));
  // Each environment owes a fixed share. Taking the first episodes to end would favour short ones.
  std::vector<int> owed(envs);
  for (int episode = 0; episode < episodes; ++episode) ++owed[episode % envs];

  std::vector<int32_t> actions(envs);
  std::vector<Transition> transitions(envs);
  double total = 0;
  int left = episodes;
  while (left > 0 && !cancel()) {
    track_.Switch(Activity::kInference);
    predictor_->Submit(Rows{observations_.get(), 0, envs});
    predictor_->Finish();
    track_.Switch(Activity::kEnvironment);
    for (int env = 0; env < envs; ++env) {
      actions[env] = GreedyAction(
          predictor_->outputs().subspan(env * environment_.actions, environment_.actions));
    }
    batch.Step(actions, transitions, observations_->bytes(0, envs),
               observations_->bytes(kMaxEnvironments, envs));
    for (int env = 0; env < envs; ++env) {
      if (!transitions[env].outcome.ended() || owed[env] == 0) continue;
      total += transitions[env].episode_return;
      --owed[env];
      --left;
    }
  }
  track_.Switch(Activity::kWaiting);
  if (left > 0) return std::nullopt;
  return Evaluation{.steps = steps, .episodes = episodes, .mean_return = total / episodes};
}

}  // namespace hogpen
