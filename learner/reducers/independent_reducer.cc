#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>

#include "actors/exchange/gradient_exchange.h"
#include "learner/reducers/reducer.h"

namespace hogpen {
namespace {

class IndependentReducer : public Reducer {
 public:
  explicit IndependentReducer(const ActorContext& context)
      : context_(context),
        plan_(*context.loop),
        share_(context.share()),
        track_(context.track()),
        outbox_(context.exchange, context.index) {}

  std::unique_ptr<Trainer> MakeTrainer(TrainerSpec spec) override {
    spec.use = plan_.update == UpdateMode::kHogwild ? GradientUse::kApply : GradientUse::kExport;
    spec.max_norm = plan_.batch.max_norm;
    return context_.engine.MakeTrainer(spec);
  }

  Routine Begin(Iteration& iteration, int64_t taken) override {
    iteration = Iteration(context_, Claim(taken), share_.count, 0);
    return {};
  }

  Routine Reduce(Gradient& gradient) override {
    if (plan_.update == UpdateMode::kHogwild) {
      CountApplied(context_, gradient);
      co_return;
    }
    const bool lockstep = plan_.update == UpdateMode::kLockstep;
    gradient.reported = gradient.rows > 0;
    // A round waits for every actor's gradient, even if it is nothing.
    if (!gradient.reported && !lockstep) co_return;
    track_.Switch(Activity::kWaiting);
    co_yield outbox_;
    track_.Switch(Activity::kCopies);
    outbox_.Post(gradient.values, {gradient.rates.learning_rate, gradient.acted_at});
    track_.Switch(Activity::kWaiting);
    // The learner empties the mailboxes when the round is over, and changes nothing until the next.
    if (lockstep) co_yield outbox_;
  }

  bool cancelled() const override { return context_.scoreboard.stopping(); }

 private:
  // Under lockstep the steps are shared out in turn, since schedules must not depend on timing.
  int64_t Claim(int64_t taken) {
    if (plan_.update != UpdateMode::kLockstep) {
      // What slots that sat out have left of the last claim is still this actor's.
      const int wanted = share_.count * plan_.batch.steps;
      const int64_t spare = granted_ - taken;
      const int64_t next = context_.scoreboard.Claim(wanted - spare);
      granted_ = spare + context_.Allowed(next, static_cast<int>(wanted - spare));
      const std::optional<int64_t> end = context_.plan.stop_steps;
      return (end ? std::min(next, context_.scoreboard.ShareOf(*end)) : next) - spare;
    }
    const int64_t before = (context_.record().rounds.get() * share_.in_rank) + share_.first_in_rank;
    context_.record().rounds.Add(1);
    return context_.scoreboard.first_step() + (before * plan_.batch.steps);
  }

  ActorContext context_;
  const LoopPlan& plan_;
  EnvironmentShare share_;
  Track track_;
  int64_t granted_ = 0;  // The steps that the last iteration could take.
  GradientExchange::Outbox outbox_;
};

}  // namespace

std::unique_ptr<Reducer> MakeIndependentReducer(const ActorContext& context) {
  return std::make_unique<IndependentReducer>(context);
}

}  // namespace hogpen
