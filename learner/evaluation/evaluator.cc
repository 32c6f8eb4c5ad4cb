#include "learner/evaluation/evaluator.h"

#include <algorithm>
#include <chrono>
#include <numeric>
#include <thread>
#include <utility>

#include "algorithms/registry.h"
#include "common/clock.h"
#include "common/error.h"
#include "common/suggestion.h"
#include "learner/evaluation/evaluation_schedule.h"
#include "learner/evaluation/gpu_player.h"
#include "learner/evaluation/player.h"

namespace hogpen {

void TakeSnapshot(Engine& engine) {
  engine.CopyWeights(Weights::kOnline, Weights::kSnapshot);
  engine.model().KeepMoments(SharedMoments::kSnapshot);
}

Evaluator::Evaluator(const Config& config, std::span<const EvaluatedEnvironment> environments,
                     const ModelInterface& interface, Engine& engine, const Scoreboard& scoreboard,
                     int cores, Track track, std::function<void(const Evaluation&)> on_score,
                     const OpponentPool* pool, bool on_gpu)
    : config_(config),
      engine_(engine),
      scoreboard_(scoreboard),
      cores_(cores),
      track_(track),
      stream_(engine.device().MakeStream()),
      environments_(environments),
      agent_names_(environments[0].kind.agent_names),
      on_score_(std::move(on_score)),
      budget_(config.restarts),
      due_at_(NextEvaluation(config.eval, scoreboard.first_step())) {
  const EnvironmentKind& environment = environments[0].kind;
  if (on_gpu) {
    player_ = MakeGpuPlayer(environment, interface, engine, config.eval, track);
    return;
  }
  const auto make = [&](const EvaluatedEnvironment& each) {
    return std::make_unique<Player>(each.kind, interface, engine,
                                    EvaluationVector(each.config, each.kind), config.eval.max_steps,
                                    EvaluationWorkers(each.config), track);
  };
  for (const EvaluatedEnvironment& other : environments.subspan(1)) others_.push_back(make(other));
  auto player = make(environments[0]);
  // A team meets no past version of itself.
  if (pool != nullptr && !config.agents.team)
    matches_.emplace(config, engine.model().architecture(), *pool, *player);
  player_ = std::move(player);
}

void Evaluator::StartEnvironments() {
  player_->StartEnvironments(config_.eval.final_episodes);
  for (const auto& other : others_) other->StartEnvironments(config_.eval.final_episodes);
}

void Evaluator::CloseEnvironments() {
  player_->CloseEnvironments();
  for (const auto& other : others_) other->CloseEnvironments();
}

// An evaluation keeps a core busy for each worker. Pinned actors that meet at every step all wait
// for the one whose core that is, and so run at about half their rate.
bool Evaluator::WithinShare() const {
  if (config_.learn.in_step() && config_.learn.overlap != true && !config_.stop.seconds &&
      (!Replays(config_) || config_.stop.mean_return))
    return true;
  const double share = config_.eval.cpu_share;
  const int taken = std::max(player_->WorkersFor(config_.eval.episodes),
                             Replays(config_) && config_.actors.pin == true ? cores_ / 2 : 0);
  return share == 1 || taken * (seconds_ + last_seconds_) <=
                           share * cores_ * (Now() - *began_at_ + last_seconds_);
}

void Evaluator::EvaluateIfDue(const std::function<void()>& release) {
  if (!config_.eval.every || scoreboard_.stopping()) return;
  const double now = Now();
  if (!began_at_) began_at_ = now;
  const int64_t steps = scoreboard_.Steps();
  if (steps < due_at_ || !WithinShare()) return;
  due_at_ = NextEvaluation(config_.eval, steps);
  busy_ = true;
  Evaluate(steps, release);
  busy_ = false;
  // Waiting for the environments to start is not the cost of any later one.
  last_seconds_ = Now() - std::max(now, player_->ready_at());
  seconds_ += last_seconds_;
}

void Evaluator::Evaluate(int64_t steps, const std::function<void()>& release) {
  const std::unique_ptr<gpu::Scope> scope = stream_->Enter();
  track_.Switch(Activity::kCopies);
  TakeSnapshot(engine_);
  if (!config_.stop.mean_return) release();
  const Cancel cancel = [this] { return scoreboard_.stopping(); };
  const std::optional<Evaluation> periodic = PlayPeriodic(steps, cancel);
  if (!periodic) return;
  {
    const std::scoped_lock lock(mutex_);
    events_.evaluations.push_back(*periodic);
  }

  const std::optional<double> goal = config_.stop.mean_return;
  if (!goal || periodic->score < *goal) return;
  if (const auto final = PlayFinal(steps, cancel); final && final->score >= *goal) {
    success_ = final;
    success_->periodic_return = periodic->mean_return;
    scoreboard_.Stop();
  }
}

std::optional<Evaluation> Evaluator::Final(int64_t steps, const Cancel& cancel) {
  const std::unique_ptr<gpu::Scope> scope = stream_->Enter();
  std::optional<Evaluation> periodic;
  if (due_at_ > NextEvaluation(config_.eval, 0)) periodic = PlayPeriodic(steps, cancel);
  std::optional<Evaluation> final = PlayFinal(steps, cancel);
  if (!final) return std::nullopt;
  if (periodic) {
    final->periodic_return = periodic->mean_return;
  } else {
    on_score_(*final);
  }
  return final;
}

StreamKey Evaluator::KeyOf(Purpose purpose) const {
  const bool own = purpose == Purpose::kFinalEvaluation && config_.final_seed;
  return {.seed = static_cast<uint64_t>(own ? *config_.final_seed : config_.seed),
          .purpose = purpose};
}

// An environment may keep something across a seeded reset, such as its place in a data set or a
// generator with a seed of its own. Its episodes then begin differently the second time.
std::optional<Evaluation> Evaluator::PlayPeriodic(int64_t steps, const Cancel& cancel) {
  // Goes round again only once in a launch.
  while (true) {
    StreamKey key = KeyOf(Purpose::kPeriodicEvaluation);
    const std::optional<Games> games = Play(config_.eval.episodes, key, cancel);
    if (!games) return std::nullopt;
    const bool same_seeds = key.index == 0;
    if (same_seeds && !opening_) opening_ = games->opening;
    if (same_seeds && games->opening != *opening_) {
      if (repeating_ == Repeating::kBySeed) {
        repeating_ = Repeating::kByNewEnvironments;
        continue;
      }
      repeating_ = Repeating::kNever;
    }
    std::optional<Evaluation> evaluation = Summarise(steps, *games, key.purpose, cancel);
    if (evaluation) on_score_(*evaluation);
    return evaluation;
  }
}

std::optional<Evaluation> Evaluator::PlayFinal(int64_t steps, const Cancel& cancel) {
  StreamKey key = KeyOf(Purpose::kFinalEvaluation);
  const std::optional<Games> games = Play(config_.eval.final_episodes, key, cancel);
  return games ? Summarise(steps, *games, key.purpose, cancel) : std::nullopt;
}

std::optional<Evaluation> Evaluator::Summarise(int64_t steps, const Games& games, Purpose purpose,
                                               const Cancel& cancel) {
  const int episodes = static_cast<int>(games.scores.size());
  const auto mean = [&](const Games& of) {
    return std::reduce(of.scores.begin(), of.scores.end()) / episodes;
  };
  Evaluation evaluation{steps,        episodes, mean(games), games.cut_short, {agent_names_, games},
                        games.rewards};
  evaluation.info = games.MeanInfo();
  const auto add = [&](const std::string& name, const Games& of) {
    for (const auto& [key, value] : of.MeanInfo().final)
      evaluation.figures[name + "/" + key] = value;
    evaluation.figures[name + "/return"] = mean(of);
  };
  if (!environments_[0].name.empty()) add(environments_[0].name, games);
  for (size_t i = 0; i < others_.size(); ++i) {
    const std::optional<Games> played = others_[i]->Play(episodes, KeyOf(purpose), [&] {
      beats_.Add(1);
      return cancel();
    });
    if (!played) return std::nullopt;
    add(environments_[i + 1].name, *played);
  }
  evaluation.score = ScoreOf(evaluation);
  return evaluation;
}

double Evaluator::ScoreOf(const Evaluation& evaluation) const {
  const std::string& by = config_.eval.by;
  if (by == "return") return evaluation.mean_return;
  std::vector<std::string> names = {"return"};
  for (const auto* const figures : {&evaluation.figures, &evaluation.info.final}) {
    if (figures->contains(by)) return figures->at(by);
    for (const auto& each : *figures) names.push_back(each.first);
  }
  throw RunError("eval.by is " + Quoted(by) + ", which the evaluation's last steps do not have; " +
                 Suggest(by, names));
}

Events Evaluator::TakeEvents() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(events_, {});
}

void Evaluator::Tell(std::optional<Restart>& restart) {
  const std::scoped_lock lock(mutex_);
  if (restart) events_.restarts.push_back(*std::exchange(restart, std::nullopt));
}

std::optional<Games> Evaluator::Play(int episodes, StreamKey& key, const Cancel& cancel) {
  player_->set_horizon(1 / (1 - config_.learn.gamma));
  if (repeating_ == Repeating::kByNewEnvironments && !cancel()) player_->CloseEnvironments();
  std::optional<Games> games;
  const Cancel beat = [&] {
    beats_.Add(1);
    return cancel();
  };
  double not_before = 0;
  std::optional<Restart> untold;  // A first failure, which is the run's error if it repeats.
  while (!games && !beat()) {
    if (Now() < not_before) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
      continue;
    }
    try {
      games = matches_ ? matches_->Play(episodes, key, beat) : player_->Play(episodes, key, beat);
    } catch (const std::exception& error) {
      const Restart restart{"the evaluation", std::string("failed: ") + error.what()};
      if (untold && untold->cause == restart.cause)
        throw RunError(restart.name + " " + restart.cause);
      const bool first_failure = not_before == 0;
      not_before = Now() + budget_.Spend(restart, Now(), /*has_worked=*/first_failure);
      // The same games might fail in the same way. If they have been played, that is less likely.
      if (!has_scored_ || !first_failure) key.index += episodes;
      Tell(untold);
      untold = restart;
      if (has_scored_) Tell(untold);
    }
  }
  Tell(untold);
  has_scored_ = has_scored_ || games.has_value();
  return games;
}

}  // namespace hogpen
