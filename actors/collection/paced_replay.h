// A rank's replay, and the updates that its steps call for.
//
// Make it before forking, and after the scoreboard has been restored. Both counts are the
// scoreboard's, so an actor that dies leaves nothing to put right.
#ifndef HOGPEN_ACTORS_COLLECTION_PACED_REPLAY_H_
#define HOGPEN_ACTORS_COLLECTION_PACED_REPLAY_H_

#include <cstdint>
#include <vector>

#include "actors/loop_plan.h"
#include "actors/telemetry/scoreboard.h"
#include "engines/replay/replay.h"
#include "engines/weight_update.h"

namespace hogpen {

class PacedReplay {
 public:
  // Both outlive it.
  PacedReplay(const LoopPlan& plan, const Scoreboard& scoreboard);

  const Replay& table() const { return table_; }

  // Before the fork: the table has come from a file, with so many steps.
  void SetRestored(int64_t steps);
  // Of this launch's steps, those that no update is for.
  int64_t idle_steps() const { return idle_steps_; }

  // That one iteration may have to take.
  int MostUpdates() const;

  // Those that are due once this rank has `steps`, as Scoreboard::StepsTaken counts them. The
  // updates that have been counted, and so many more that are `under_way`, precede them.
  // `counted` is SharedModel::updates().
  void ListUpdates(int64_t steps, int64_t counted, int64_t under_way,
                   std::vector<UpdateRates>& updates) const;

 private:
  // The run's step that an update of this launch is for.
  int64_t StepOf(int64_t update) const;

  const LoopPlan& plan_;
  const ReplayPlan& settings_;
  const Scoreboard& scoreboard_;
  int64_t first_step_;
  int64_t first_update_;
  int64_t idle_steps_ = 0;
  int target_delay_ = 1;  // Updates between two at which all parameter groups step.
  Replay table_;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_COLLECTION_PACED_REPLAY_H_
