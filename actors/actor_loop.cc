#include "actors/actor_loop.h"

#include <algorithm>
#include <exception>

#include "common/clock.h"
#include "common/machine/cpu_affinity.h"

namespace hogpen {

namespace {

bool YieldsToWait(const ActorPlan& plan) {
  const bool computes_in_submit = !plan.on_gpu && plan.layout != LayoutKind::kServer;
  const bool shares_thread = plan.groups > 1 || plan.layout == LayoutKind::kAsync;
  return computes_in_submit && shares_thread;
}

}  // namespace

ActorLoop::ActorLoop(const Task& task, const ActorContext& context)
    : context_(context), yields_to_wait_(YieldsToWait(context.plan)) {
  for (ActorContext group = context; group.group < context.plan.groups; ++group.group) {
    groups_.push_back(task.MakeActor(group));
    routines_.push_back(groups_.back()->Run());
    tracks_.push_back(group.track());
  }
  context.scoreboard.Enter(context.index, ActorPhase::kReady);
}

bool ActorLoop::done() const {
  return context_.scoreboard.stopping() || std::ranges::all_of(routines_, &Routine::done);
}

bool ActorLoop::Resume() {
  context_.record().beats.Add(1);
  bool resumed = false;
  for (size_t group = 0; group < routines_.size(); ++group) {
    if (!routines_[group].Resume()) continue;
    resumed = true;
    last_resumed_ = group;
    if (yields_to_wait_ || routines_[group].done()) tracks_[group].Switch(Activity::kWaiting);
  }
  return resumed;
}

bool ActorLoop::Ready() {
  context_.record().beats.Add(1);
  return done() || std::ranges::any_of(routines_, &Routine::CanResume);
}

// For the group whose turn is next, as it has waited longest.
void ActorLoop::Wait() {
  for (size_t i = 1; i <= routines_.size(); ++i) {
    Routine& routine = routines_[(last_resumed_ + i) % routines_.size()];
    if (!routine.done()) return routine.Wait();
  }
}

void ActorLoop::Retire() const {
  for (const Track& track : tracks_) track.Switch(Activity::kFinished);
  context_.record().finished_at.Set(Now());
  context_.scoreboard.Enter(context_.index, ActorPhase::kFinished);
  // A lockstep round may have been waiting for this actor.
  context_.exchange.work().Ring();
}

void RunActor(const Task& task, const ActorContext& context) {
  const ActorPlan& plan = context.plan;
  // First, so that the actor's memory is near its core, and its Python worker shares that core.
  if (plan.pin) PinToCore((plan.rank.sharing_index * plan.count) + context.index);
  ActorLoop loop(task, context);
  context.scoreboard.AwaitStart();
  while (!loop.done()) {
    if (!loop.Resume()) loop.Wait();
  }
  loop.Retire();
}

void ReportFailure(const Scoreboard& scoreboard, int actor, const std::function<void()>& body) {
  try {
    body();
  } catch (const LastingError& error) {
    scoreboard.Fail(actor, error.what(), /*lasting=*/true);
  } catch (const std::exception& error) {
    scoreboard.Fail(actor, error.what());
  } catch (...) {
    scoreboard.Fail(actor, "an exception of an unknown type");
  }
}

}  // namespace hogpen
