// Steps one group's environments on the host, with the actions that a feeder gives.
//
// For a replay it chooses each iteration's actions at the end of the one before. So the
// environments work while the updates run, and the weights that an action comes from do not depend
// on timing.
#ifndef HOGPEN_ACTORS_COLLECTION_COLLECTOR_H_
#define HOGPEN_ACTORS_COLLECTION_COLLECTOR_H_

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "actors/collection/actor_environments.h"
#include "actors/collection/iteration.h"
#include "actors/collection/seating.h"
#include "actors/tasks/task.h"
#include "engines/feeder.h"
#include "models/interface/model_interface.h"

namespace hogpen {

class Collector {
 public:
  // Starts the environments. All that it is given outlives it. `encoder` makes the feeder's rows.
  Collector(const ActorContext& context, const EnvironmentKind& kind, const ActionDecoder& actions,
            ObservationEncoder encoder, Feeder& feeder);

  // Takes as many of the iteration's steps as stop.steps allows. It calls `meanwhile` while the
  // environments take each.
  Routine Collect(const Iteration& iteration, const std::function<void()>& meanwhile);
  // Once after each Collect. With a replay, it starts the step whose actions that has chosen.
  Routine StartNextStep();

  // The steps that the last call has counted.
  int64_t taken() const { return taken_; }

 private:
  void BeginRollout();
  // Tells the feeder what each slot sees.
  void Observe();
  // Gives the first `count` slots the feeder's actions, for step `number`.
  void Choose(int count, int64_t number);
  // Tells the feeder what came of that.
  void TakeOutcomes();
  void KeepOutcome(int slot, std::span<std::byte> last);
  void TakeHindsight(int slot, bool ended);

  ActorContext context_;
  const LoopPlan& plan_;
  const ActionDecoder& actions_;
  ObservationEncoder encoder_;
  Feeder& feeder_;
  const Table& fed_;
  std::span<SlotStep> slots_;
  Track track_;
  ActorEnvironments environments_;
  const StepTables& tables_;
  Seating seating_;
  int stepping_ = 0;  // These two are of the step that has been chosen.
  int64_t step_number_ = 0;
  int64_t taken_ = 0;
  std::vector<std::byte> reached_;  // One observation, for hindsight.
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_COLLECTION_COLLECTOR_H_
