#include "actors/feeding_actor.h"

#include <algorithm>
#include <deque>
#include <optional>

#include "actors/actor_environments.h"
#include "actors/device_learner.h"
#include "actors/sync_meetings.h"
#include "actors/until.h"

namespace hogpen {
namespace {

// The pixels that a normaliser needs as floats are sent as bytes, and the GPU converts them.
ObservationEncoder FedEncoder(const EnvironmentKind& kind, const ModelInterface& interface) {
  ObservationEncoder plain(kind.observations, interface.actions.distribution().masked, false);
  return plain.input().type == InputType::kUint8 ? plain : interface.observations;
}

class FeedingActor : public Actor {
 public:
  FeedingActor(const ActorContext& context, const EnvironmentKind& kind,
               const ModelInterface& interface)
      : context_(context),
        interface_(interface),
        encoder_(FedEncoder(kind, interface)),
        policy_(interface.actions.distribution()),
        share_(context.config, context.index, context.group),
        track_(context.track()),
        meetings_(context),
        learner_(context, kind, interface, ByteScale()),
        feeder_(learner_.batch().MakeFeeder(static_cast<int>(share_.first_in_rank), share_.count)),
        step_(feeder_->table()),
        environments_(context, kind, policy_.masked, RowsOnGpu()),
        tables_(environments_.tables()) {}

  Routine Run() override { return *context_.config.learn.overlap ? RunAhead() : RunInStep(); }

 private:
  bool leads() const { return context_.index == 0; }
  bool fed_on_gpu() const { return feeder_->observations().empty(); }

  std::optional<float> ByteScale() const {
    if (encoder_.input().type == interface_.observations.input().type) return std::nullopt;
    return encoder_.input().scale;
  }
  std::optional<GpuRows> RowsOnGpu() const {
    if (!fed_on_gpu()) return std::nullopt;
    return GpuRows{feeder_->ShareObservations(), encoder_.Places()};
  }

  Routine RunInStep() {
    for (Turn turn;;) {
      co_yield meetings_.NextTurn(turn);
      if (!turn.any) break;
      co_yield Collect(turn);
      if (!turn.whole) continue;
      co_yield meetings_.Sum();
      if (!leads()) continue;
      learner_.Submit(turn);
      co_yield learner_.Finish();
    }
  }

  // An actor may be most of a turn ahead of another, so one slow reset holds nobody up.
  Routine RunAhead() {
    Turn turn;
    co_yield meetings_.NextTurn(turn);
    int64_t played = 0;
    for (; turn.any; turn = turn.Next(context_)) {
      co_yield AwaitTaken(played - 1);
      co_yield Collect(turn);
      if (!turn.whole) continue;
      ++played;
      if (leads()) unsubmitted_.push_back(turn);
      meetings_.Pass();
    }
    if (leads()) co_yield AwaitTaken(played);
  }

  Routine AwaitTaken(int64_t turns) {
    const auto taken = [&] { return learner_.batch().taken() >= turns; };
    Until news(context_.sync->news(), [&] { return taken() || CanSubmit(); });
    for (Tend(); !taken(); Tend()) {
      const bool in_flight = learner_.in_flight() > 0;
      const bool trains = leads() ? in_flight : meetings_.AllHavePassed(1);
      track_.Switch(trains ? Activity::kBackward : Activity::kWaiting);
      co_yield in_flight ? static_cast<Pending&>(learner_.batch()) : news;
    }
  }

  bool CanSubmit() const {
    return learner_.in_flight() == 0 && !unsubmitted_.empty() &&
           meetings_.AllHavePassed(unsubmitted_.size() - 1);
  }

  // Keeps training going beside the steps. It does nothing for any actor but the first.
  void Tend() {
    if (learner_.in_flight() > 0 && learner_.batch().Ready()) {
      learner_.Count();
      context_.sync->news().Ring();
    }
    if (!CanSubmit()) return;
    learner_.Submit(unsubmitted_.front());
    unsubmitted_.pop_front();
  }

  Routine Collect(const Turn& turn) {
    const BatchTurn described = learner_.Describe(turn);
    for (int t = 0;; ++t) {
      // After the last step there is only a state to value.
      const bool last = t == context_.config.learn.rollout;
      const int64_t step = turn.first + (t * turn.stride) + turn.offset;
      const int count = last ? 0 : context_.Allowed(step, share_.count);
      if (count == 0 && !turn.whole) co_return;

      const double began = track_.Switch(Activity::kCopies);
      if (!fed_on_gpu()) encoder_.Encode(tables_.observations, 0, feeder_->observations());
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
      Pending& stepped = environments_.Step(count);
      Tend();
      if (!stepped.Ready()) co_yield stepped;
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
      if (!fed_on_gpu())
        encoder_.Encode(tables_.last_observations, env, last.subspan(env * row_bytes, row_bytes));
      if (!policy_.masked) continue;
      std::copy_n(StepTables::Mask(tables_.last_observations, env), policy_.logits,
                  step_.row<uint8_t>(Rollout::kMask, share_.count + env));
    }
  }

  ActorContext context_;
  const ModelInterface& interface_;
  ObservationEncoder encoder_;
  const Distribution& policy_;
  EnvironmentShare share_;
  Track track_;
  SyncMeetings meetings_;
  DeviceLearner learner_;
  std::unique_ptr<BatchFeeder> feeder_;
  const Table& step_;
  ActorEnvironments environments_;
  const StepTables& tables_;
  std::deque<Turn> unsubmitted_;  // That the first actor has played with overlap, oldest first.
};

}  // namespace

std::unique_ptr<Actor> MakeFeedingActor(const ActorContext& context, const EnvironmentKind& kind,
                                        const ModelInterface& interface) {
  return std::make_unique<FeedingActor>(context, kind, interface);
}

}  // namespace hogpen
