#include "actors/feeding_actor.h"

#include <algorithm>

#include "actors/actor_environments.h"
#include "actors/device_learner.h"
#include "actors/sync_meetings.h"

namespace hogpen {
namespace {

class FeedingActor : public Actor {
 public:
  FeedingActor(const ActorContext& context, const EnvironmentKind& kind,
               const ModelInterface& interface)
      : context_(context),
        interface_(interface),
        policy_(interface.actions.distribution()),
        share_(context.config, context.index, context.group),
        track_(context.track()),
        meetings_(context),
        environments_(context, kind, policy_.masked),
        tables_(environments_.tables()),
        learner_(context, kind, interface),
        feeder_(learner_.batch().MakeFeeder(static_cast<int>(share_.first_in_rank), share_.count)),
        step_(feeder_->table()) {}

  Routine Run() override {
    for (Turn turn;;) {
      co_yield meetings_.NextTurn(turn);
      if (!turn.any) break;
      co_yield Collect(turn);
      if (!turn.whole) continue;
      co_yield meetings_.Sum();
      if (context_.index > 0) continue;
      if (learner_.in_flight() > 0) co_yield learner_.Finish();
      track_.Switch(Activity::kBackward);
      learner_.Submit(turn);
      co_yield learner_.batch().played();
      if (!*context_.config.learn.overlap) co_yield learner_.Finish();
    }
    if (learner_.in_flight() > 0) co_yield learner_.Finish();
  }

 private:
  Routine Collect(const Turn& turn) {
    const BatchTurn described = learner_.Describe(turn);
    for (int t = 0;; ++t) {
      // After the last step there is only a state to value.
      const bool last = t == context_.config.learn.rollout;
      const int64_t step = turn.first + (t * turn.stride) + turn.offset;
      const int count = last ? 0 : context_.Allowed(step, share_.count);
      if (count == 0 && !turn.whole) co_return;

      const double began = track_.Switch(Activity::kCopies);
      interface_.observations.Encode(tables_.observations, 0, feeder_->observations());
      if (policy_.masked) {
        std::copy_n(StepTables::Mask(tables_.observations, 0), share_.count * policy_.logits,
                    step_.row<uint8_t>(Rollout::kMask));
      }
      feeder_->Submit(described, t);
      track_.Switch(Activity::kInference);
      co_yield *feeder_;
      if (last) co_return;

      context_.record().latencies.Add(track_.Switch(Activity::kEnvironment) - began);
      for (int env = 0; env < count; ++env) {
        interface_.actions.Decode(step_.row<int32_t>(Rollout::kChoices, env),
                                  step_.row<float>(Rollout::kSample, env), tables_.actions, env);
      }
      if (Pending& stepped = environments_.Step(count); !stepped.Ready()) co_yield stepped;
      environments_.Count(count, step);
      Record(count);
    }
  }

  void Record(int count) const {
    const std::span<std::byte> last = feeder_->last_observations();
    const size_t row_bytes = last.size() / share_.count;
    for (int env = 0; env < count; ++env) {
      const Outcome& outcome = tables_.transitions[env].outcome;
      *step_.row<float>(Rollout::kReward, env) = outcome.reward;
      *step_.row<Ending>(Rollout::kEnding, env) = EndingOf(outcome.terminated, outcome.truncated);
      if (!outcome.cut_short()) continue;
      interface_.observations.Encode(tables_.last_observations, env,
                                     last.subspan(env * row_bytes, row_bytes));
      if (!policy_.masked) continue;
      std::copy_n(StepTables::Mask(tables_.last_observations, env), policy_.logits,
                  step_.row<uint8_t>(Rollout::kMask, share_.count + env));
    }
  }

  ActorContext context_;
  const ModelInterface& interface_;
  const Distribution& policy_;
  EnvironmentShare share_;
  Track track_;
  SyncMeetings meetings_;
  ActorEnvironments environments_;
  const StepTables& tables_;
  DeviceLearner learner_;
  std::unique_ptr<BatchFeeder> feeder_;
  const Table& step_;
};

}  // namespace

std::unique_ptr<Actor> MakeFeedingActor(const ActorContext& context, const EnvironmentKind& kind,
                                        const ModelInterface& interface) {
  return std::make_unique<FeedingActor>(context, kind, interface);
}

}  // namespace hogpen
