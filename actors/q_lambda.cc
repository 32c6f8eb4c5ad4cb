#include "actors/q_lambda.h"

#include <algorithm>
#include <utility>

#include "actors/action_choice.h"
#include "actors/rollout.h"
#include "actors/rollout_trainer.h"
#include "actors/schedules.h"
#include "envs/environment_batch.h"

namespace hogpen {
namespace {

// The buffer has a block of `envs` rows for each step of a rollout, one for the state after it, and
// one for the last observations of episodes.
int64_t ObservationRows(const LearnSettings& settings) {
  return int64_t{settings.envs} * (settings.rollout + 2);
}

class QLambdaActor : public Actor {
 public:
  QLambdaActor(const ActorContext& context, const EnvironmentKind& kind)
      : context_(context),
        settings_(context.config.learn),
        envs_(settings_.envs),
        action_count_(kind.actions),
        random_(context.Key(Purpose::kAction)),
        environments_(kind, envs_, context.Key(Purpose::kEnvironment)),
        rollout_(envs_, settings_.rollout),
        observations_(context.engine.MakeInputBuffer(
            {.rows = ObservationRows(settings_), .residence = Residence::kKept})),
        online_(context.engine.MakePredictor({.max_rows = envs_})),
        target_(settings_.target_every
                    ? context.engine.MakePredictor({.max_rows = envs_, .weights = Weights::kTarget})
                    : nullptr),
        critic_(target_ ? *target_ : *online_),
        trainer_(context) {
    environments_.Reset(Bytes(0));
  }

  Routine Run() override {
    for (int64_t round = 0;; ++round) {
      const int64_t first_step = FirstStep(round);
      const GradientLabel label{.learning_rate = LearningRateAt(settings_, first_step),
                                .acted_at = context_.engine.model().updates()};
      const float epsilon = EpsilonAt(settings_, first_step);

      for (int t = 0; t < settings_.rollout; ++t) {
        const int count = context_.Allowed(first_step + (t * envs_), envs_);
        if (count == 0) co_return;
        online_->Submit(Block(t));
        co_yield *online_;
        const bool truncated = Act(t, count, epsilon);
        if (count < envs_) co_return;
        // Without a target network, the pass that chose the actions has valued the states too.
        if (t > 0 && target_) {
          target_->Submit(Block(t));
          co_yield *target_;
        }
        if (t > 0) TakeValues(t - 1, /*of_ended=*/false);
        if (truncated) {
          critic_.Submit(Block(settings_.rollout + 1));
          co_yield critic_;
          TakeValues(t, /*of_ended=*/true);
        }
      }
      critic_.Submit(Block(settings_.rollout));
      co_yield critic_;
      TakeValues(settings_.rollout - 1, /*of_ended=*/false);

      Routine training = trainer_.Train(rollout_, *observations_, label);
      co_yield training;
      std::ranges::copy(Bytes(settings_.rollout), Bytes(0).begin());
    }
  }

 private:
  Rows Block(int block) const { return {observations_.get(), int64_t{block} * envs_, envs_}; }
  std::span<std::byte> Bytes(int block) const {
    return observations_->bytes(Block(block).first, envs_);
  }
  std::span<const float> Values(const Predictor& predictor, int env) const {
    return predictor.outputs().subspan(env * action_count_, action_count_);
  }

  // Under lockstep the steps are dealt out in turn, since schedules must not depend on timing.
  int64_t FirstStep(int64_t round) const {
    if (settings_.update != UpdateMode::kLockstep)
      return context_.scoreboard.Claim(rollout_.size());
    return ((round * *context_.config.actors.count) + context_.index) * rollout_.size();
  }

  // Takes step t in the first `count` environments. Returns whether any episode was truncated.
  bool Act(int t, int count, float epsilon) {
    const auto actions = std::span(rollout_.actions).subspan(t * envs_, count);
    const auto transitions = std::span(rollout_.transitions).subspan(t * envs_, count);
    for (int env = 0; env < count; ++env) {
      actions[env] = EpsilonGreedyAction(Values(*online_, env), epsilon, random_);
    }
    environments_.Step(actions, transitions, Bytes(t + 1), Bytes(settings_.rollout + 1));

    ActorRecord& record = context_.record();
    record.steps.Add(count);
    bool truncated = false;
    for (const auto& [outcome, episode_return] : transitions) {
      if (!outcome.ended()) continue;
      record.episodes.Add(1);
      record.return_sum.Add(episode_return);
      truncated |= !outcome.terminated;
    }
    return truncated;
  }

  // Takes the critic's outputs as the next values of step t, either for the environments whose
  // episodes ended there or for the others.
  void TakeValues(int t, bool of_ended) {
    for (int env = 0; env < envs_; ++env) {
      const int i = (t * envs_) + env;
      if (rollout_.transitions[i].outcome.ended() != of_ended) continue;
      rollout_.next_values[i] = std::ranges::max(Values(critic_, env));
    }
  }

  ActorContext context_;
  const LearnSettings& settings_;
  int envs_;
  int action_count_;
  Random random_;
  EnvironmentBatch environments_;
  Rollout rollout_;
  std::unique_ptr<InputBuffer> observations_;
  std::unique_ptr<Predictor> online_;
  std::unique_ptr<Predictor> target_;  // Null without a target network.
  Predictor& critic_;                  // Whichever of the two values states.
  RolloutTrainer trainer_;
};

class QLambdaTask : public Task {
 public:
  QLambdaTask(const LearnSettings& settings, EnvironmentKind kind)
      : settings_(settings), kind_(std::move(kind)) {}

  InputSpec Input() const override { return kind_.observation; }
  std::vector<Head> Heads() const override { return {{.outputs = kind_.actions}}; }
  ActorDemand Demand() const override {
    return {ObservationRows(settings_), settings_.envs * (settings_.target_every ? 2 : 1),
            settings_.envs * settings_.rollout / settings_.minibatches};
  }
  std::unique_ptr<Actor> MakeActor(const ActorContext& context) const override {
    return std::make_unique<QLambdaActor>(context, kind_);
  }

 private:
  LearnSettings settings_;
  EnvironmentKind kind_;
};

}  // namespace

std::unique_ptr<Task> MakeQLambdaTask(const LearnSettings& settings, EnvironmentKind environment) {
  return std::make_unique<QLambdaTask>(settings, std::move(environment));
}

}  // namespace hogpen
