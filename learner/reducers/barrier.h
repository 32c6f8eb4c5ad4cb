// One actor's part in the barriers of learn.update=sync. All actors make the same calls.
#ifndef HOGPEN_LEARNER_REDUCERS_BARRIER_H_
#define HOGPEN_LEARNER_REDUCERS_BARRIER_H_

#include <span>

#include "actors/actor_plan.h"
#include "actors/collection/iteration.h"
#include "actors/exchange/sync_exchange.h"
#include "actors/tasks/task.h"

namespace hogpen {

class Barrier {
 public:
  explicit Barrier(const ActorContext& context);

  // Agrees on the next batch's steps, and waits for as long as the learner holds it.
  Routine Begin(Iteration& iteration);
  // Replaces each value with its sum over this rank's actors; with a `topic`, over all ranks'.
  Routine Sum(std::span<double> values = {}, Topic topic = Topic::kNone);
  // Comes to a barrier, and goes on without the others. After that there is no Sum or Begin.
  void Pass() { member_.Arrive(); }
  // Whether all have passed the one that lies so many before this actor's last.
  bool AllHavePassed(size_t earlier) const { return member_.AllHaveCome(earlier); }
  // Whether an actor has been replaced since the iteration began, so that all give the batch up.
  bool abandoned() const { return member_.abandoned(); }

 private:
  Iteration StartingAt(int64_t first) const;

  ActorContext context_;
  EnvironmentShare share_;
  Track track_;
  const SyncExchange& exchange_;
  SyncExchange::Member member_;
  // Actors that feed a replay on a GPU meet for every step. In a virtual machine, an actor whose
  // core sleeps meanwhile often wakes milliseconds late, and holds up the others.
  bool keeps_core_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_REDUCERS_BARRIER_H_
