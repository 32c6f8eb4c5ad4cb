#include "actors/actor_loop.h"

#include <exception>

#include "common/clock.h"

namespace hogpen {

void RunActor(const Task& task, const ActorContext& context) {
  const Scoreboard& scoreboard = context.scoreboard;
  const std::unique_ptr<Actor> actor = task.MakeActor(context);
  scoreboard.Enter(context.index, ActorPhase::kReady);
  scoreboard.AwaitStart();

  Routine routine = actor->Run();
  while (!routine.done() && !scoreboard.stopping()) {
    context.record().beats.Add(1);
    if (!routine.Resume()) routine.Wait();
  }
  context.record().finished_at.Set(Now());
  scoreboard.Enter(context.index, ActorPhase::kFinished);
  // A lockstep round may have been waiting for this actor.
  context.exchange.work().Ring();
}

void ReportFailure(const Scoreboard& scoreboard, int actor, const std::function<void()>& body) {
  try {
    body();
  } catch (const std::exception& error) {
    scoreboard.Fail(actor, error.what());
  } catch (...) {
    scoreboard.Fail(actor, "an exception of an unknown type");
  }
}

}  // namespace hogpen
