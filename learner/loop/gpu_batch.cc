#include "learner/loop/gpu_batch.h"

#include <cstdint>
#include <deque>
#include <memory>

#include "actors/exchange/until.h"
#include "common/clock.h"
#include "learner/reducers/barrier.h"

namespace hogpen {
namespace {

// Beside a longer iteration the host's work is nothing, and a second one would delay a stop.
constexpr double kLongestToQueue = 0.05;

// Actors wait at a barrier before each iteration, with two exceptions. With overlap an actor may be
// most of an iteration ahead of another, so one slow reset holds nobody up. And the one actor of
// environments on the GPU queues a short iteration behind the last.
class GpuBatch : public Batch {
 public:
  GpuBatch(const ActorContext& context, const EnvironmentKind& kind,
           const ModelInterface& interface)
      : context_(context),
        plan_(*context.loop),
        track_(context.track()),
        barrier_(context),
        learner_(context, kind, interface) {
    if (plan_.placement.environments == Placement::kPlayedOnGpu) return;
    const EnvironmentShare share = context.share();
    feeder_ = learner_.batch().MakeFeeder(static_cast<int>(share.first_in_rank), share.count);
  }

  Feeder* feeder() override { return feeder_.get(); }

  Routine Begin(Iteration& iteration, int64_t /*taken*/) override {
    if (!plan_.overlap) co_yield Drain(queues_ ? 1 : 0);
    if (iteration.any && (plan_.overlap || learner_.in_flight() > 0)) {
      const Iteration next = iteration.Next(context_);
      if (plan_.overlap && next.any) co_yield AwaitTaken(played_ - 1);
      if (plan_.overlap || (next.any && !context_.sync->Holds(next.first))) {
        iteration = next;
        co_return;
      }
      co_yield Drain(0);
    }
    co_yield barrier_.Begin(iteration);
  }

  Routine Learn(const Iteration& iteration) override {
    if (feeder_ && !iteration.whole && !plan_.replay) co_return;
    if (plan_.overlap) {
      ++played_;
      if (leads()) unsubmitted_.push_back(iteration.first);
      barrier_.Pass();
    } else if (plan_.spans_ranks && iteration.whole) {
      // The learner submits it, since it has to with every other rank or with none.
      co_yield barrier_.Sum({}, Topic::kBatch);
    } else {
      if (feeder_) co_yield barrier_.Sum();
      if (leads()) learner_.Submit(iteration.first);
    }
  }

  // It does nothing for any actor but the first.
  void Tend() override {
    if (!plan_.overlap) return;
    if (learner_.in_flight() > 0 && learner_.batch().Ready()) {
      learner_.Count();
      context_.sync->news().Ring();
    }
    if (!CanSubmit()) return;
    learner_.Submit(unsubmitted_.front());
    unsubmitted_.pop_front();
  }

  Routine Finish() override {
    if (plan_.overlap && leads()) co_yield AwaitTaken(played_);
  }

 private:
  bool leads() const { return context_.index == 0; }

  // Counts iterations until only so many are in flight.
  Routine Drain(int left) {
    while (learner_.in_flight() > left) {
      const double began = Now();
      if (!feeder_) {
        track_.Switch(Activity::kInference);
        co_yield learner_.batch().played();
      }
      track_.Switch(Activity::kBackward);
      co_yield learner_.batch();
      learner_.Count();
      queues_ = !feeder_ && std::isinf(plan_.batch.kl.limit) && Now() - began < kLongestToQueue;
    }
  }

  // With overlap.
  Routine AwaitTaken(int64_t iterations) {
    const auto taken = [&] { return learner_.batch().taken() >= iterations; };
    Until news(context_.sync->news(), [&] { return taken() || CanSubmit(); });
    for (Tend(); !taken(); Tend()) {
      const bool in_flight = learner_.in_flight() > 0;
      const bool trains = leads() ? in_flight : barrier_.AllHavePassed(1);
      track_.Switch(trains ? Activity::kBackward : Activity::kWaiting);
      co_yield in_flight ? static_cast<Pending&>(learner_.batch()) : news;
    }
  }

  bool CanSubmit() const {
    return learner_.in_flight() == 0 && !unsubmitted_.empty() &&
           barrier_.AllHavePassed(unsubmitted_.size() - 1);
  }

  ActorContext context_;
  const LoopPlan& plan_;
  Track track_;
  Barrier barrier_;
  DeviceLearner learner_;
  std::unique_ptr<Feeder> feeder_;
  bool queues_ = false;
  // With overlap: the iterations that it has played, and the first steps of those that the first
  // actor has yet to submit.
  int64_t played_ = 0;
  std::deque<int64_t> unsubmitted_;
};

}  // namespace

std::unique_ptr<Batch> MakeGpuBatch(const ActorContext& context, const EnvironmentKind& kind,
                                    const ModelInterface& interface) {
  return std::make_unique<GpuBatch>(context, kind, interface);
}

}  // namespace hogpen
