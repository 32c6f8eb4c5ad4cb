#include "actors/sync_meetings.h"

#include <array>

#include "actors/until.h"

namespace hogpen {

SyncMeetings::SyncMeetings(const ActorContext& context)
    : context_(context),
      share_(context.config, context.index, context.group),
      track_(context.track()),
      exchange_(*context.sync),
      member_(exchange_, context.index, /*replacement=*/context.restart > 0) {}

Routine SyncMeetings::NextTurn(Turn& turn) {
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
    member_.Meet(steps, Topic::kTurn);
    co_yield met;
    if (over()) {
      turn = Turn(context_, scoreboard.StepsTaken(), share_.in_run, share_.first);
      co_return;
    }
    member_.Sum(steps);
    first = scoreboard.StepsTaken(static_cast<int64_t>(steps[0]));
    if (member_.abandoned() || !exchange_.Holds(first)) continue;
    exchange_.SayHeld(first);
    context_.exchange.work().Ring();
    co_yield released;
  } while (member_.abandoned());
  turn = Turn(context_, first, share_.in_run, share_.first);
}

Routine SyncMeetings::Sum(std::span<double> values, Topic topic) {
  track_.Switch(Activity::kWaiting);
  co_yield member_.Meet(values, topic);
  track_.Switch(Activity::kBackward);
  if (!member_.abandoned()) member_.Sum(values);
}

}  // namespace hogpen
