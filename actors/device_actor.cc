#include "actors/device_actor.h"

#include "actors/device_learner.h"
#include "actors/sync_meetings.h"
#include "common/clock.h"

namespace hogpen {
namespace {

// Beside a longer turn the host's work is nothing, and a second one would delay a stop.
constexpr double kLongestTurnToQueue = 0.05;

class DeviceActor : public Actor {
 public:
  DeviceActor(const ActorContext& context, const EnvironmentKind& kind,
              const ModelInterface& interface)
      : context_(context), meetings_(context), learner_(context, kind, interface) {}

  Routine Run() override {
    const LearnSettings& settings = context_.config.learn;
    bool queues = false;
    for (Turn turn;;) {
      if (learner_.in_flight() == 0) {
        co_yield meetings_.NextTurn(turn);
        if (!turn.any) co_return;
        learner_.Submit(turn);
      }
      const Turn next = turn.Next(context_);
      if (queues && next.any && !context_.sync->Holds(next.first)) learner_.Submit(turn = next);

      const double began = Now();
      context_.track().Switch(Activity::kInference);
      co_yield learner_.batch().played();
      co_yield learner_.Finish();
      queues = !settings.target_kl && Now() - began < kLongestTurnToQueue;
    }
  }

 private:
  ActorContext context_;
  SyncMeetings meetings_;
  DeviceLearner learner_;
};

}  // namespace

std::unique_ptr<Actor> MakeDeviceActor(const ActorContext& context, const EnvironmentKind& kind,
                                       const ModelInterface& interface) {
  return std::make_unique<DeviceActor>(context, kind, interface);
}

}  // namespace hogpen
