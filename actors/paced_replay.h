// A rank's replay, and who has to wait for whom to keep to learn.replay.updates_per_step.
//
// Make it before forking, and after the scoreboard has been restored. Both counts are the
// scoreboard's, so an actor that dies leaves nothing to put right.
#ifndef HOGPEN_ACTORS_PACED_REPLAY_H_
#define HOGPEN_ACTORS_PACED_REPLAY_H_

#include <cstdint>

#include "actors/scoreboard.h"
#include "algorithms/replay/replay.h"
#include "common/config/config.h"
#include "models/model_interface.h"

namespace hogpen {

// `config` is resolved.
ReplayShape ReplayShapeOf(const Config& config, const ModelInterface& interface);

class PacedReplay {
 public:
  // `scoreboard` outlives it.
  PacedReplay(const Config& config, const ModelInterface& interface, const Scoreboard& scoreboard);

  const Replay& table() const { return table_; }
  // Before the fork: the table has come from a file, with so many steps.
  void SetRestored(int64_t steps);

  // Whether the steps so far call for another update.
  bool UpdateDue() const { return Updates() < UpdatesFor(Steps()); }
  // Actors may be a step of each environment ahead, so that the learner need not wait for them.
  bool MayStep() const { return Updates() >= UpdatesFor(Steps() - table_.shape().lanes); }
  // The run's step that the next update is for.
  int64_t StepOfUpdate() const;
  // Of this launch, those that no update is for.
  int64_t idle_steps() const { return idle_steps_; }

  // The learner rings it when actors may go on.
  Doorbell& updated() const { return bell_[0]; }

 private:
  // These three count from the launch.
  int64_t Steps() const { return scoreboard_.StepsTaken() - first_step_; }
  int64_t Updates() const { return scoreboard_.records()[0].updates.get() - first_update_; }
  int64_t UpdatesFor(int64_t steps) const;

  ReplaySettings settings_;
  const Scoreboard& scoreboard_;
  int64_t first_step_;
  int64_t first_update_;
  int64_t idle_steps_ = 0;
  Replay table_;
  SharedArray<Doorbell> bell_{1};
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_PACED_REPLAY_H_
