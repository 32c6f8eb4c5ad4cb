#include "learner/reducers/barrier.h"

#include <array>

#include "actors/exchange/until.h"

namespace hogpen {

Barrier::Barrier(const ActorContext& context)
    : context_(context),
      share_(context.share()),
      track_(context.track()),
      exchange_(*context.sync),
      member_(exchange_, context.index, /*replacement=*/context.restart > 0),
      keeps_core_(context.loop->replay && context.loop->placement.batch_on_gpu &&
                  context.plan.pin && exchange_.spins()) {}

Routine Barrier::Begin(Iteration& iteration) {
  const Scoreboard& scoreboard = context_.scoreboard;
  track_.Switch(Activity::kWaiting);
  // Once no step is left, the others may have finished, and would never come.
  const auto over = [&] { return context_.Allowed(scoreboard.StepsTaken(), 1) == 0; };
  Until met(exchange_.news(), [&] { return member_.Ready() || over(); });
  int64_t first = 0;
  Until released(exchange_.news(), [&] { return !exchange_.Holds(first); });
  do {
    member_.Rejoin();
    std::array steps = {static_cast<double>(context_.record().steps.get())};
    member_.Arrive(steps, Topic::kIteration);
    // Those that share a replay's updates come at the same time, and for every step.
    if (context_.loop->replay && context_.loop->replay->trainers > 1) member_.Spin();
    if (keeps_core_) member_.KeepCore();
    co_yield met;
    // If all have come, another may have taken the last step already, and waits for this one.
    if (over() && (!member_.Ready() || member_.abandoned())) {
      iteration = StartingAt(scoreboard.StepsTaken());
      co_return;
    }
    member_.Sum(steps);
    first = scoreboard.StepsTaken(static_cast<int64_t>(steps[0]));
    if (member_.abandoned() || context_.Allowed(first, 1) == 0 || !exchange_.Holds(first)) continue;
    exchange_.SayHeld(first);
    context_.exchange.work().Ring();
    co_yield released;
  } while (member_.abandoned());
  iteration = StartingAt(first);
}

Iteration Barrier::StartingAt(int64_t first) const {
  if (context_.loop->spans_ranks) return {context_, first, share_.in_run, share_.first};
  return {context_, first, share_.in_rank, share_.first_in_rank};
}

Routine Barrier::Sum(std::span<double> values, Topic topic) {
  track_.Switch(Activity::kWaiting);
  member_.Arrive(values, topic);
  if (keeps_core_) member_.KeepCore();
  co_yield member_;
  track_.Switch(Activity::kBackward);
  if (!member_.abandoned()) member_.Sum(values);
}

}  // namespace hogpen
