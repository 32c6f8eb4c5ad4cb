// Notices an actor that has failed, died or stalled.
#ifndef HOGPEN_LEARNER_SUPERVISOR_H_
#define HOGPEN_LEARNER_SUPERVISOR_H_

#include <cstdint>
#include <vector>

#include "actors/scoreboard.h"
#include "common/config.h"
#include "learner/layout.h"

namespace hogpen {

// The thread that owns the layout calls it, several times a second.
class Supervisor {
 public:
  Supervisor(const Scoreboard& scoreboard, Layout& layout, const DeadlineSettings& deadlines);

  // The phase of the actor that is furthest behind. Throws RunError, naming the actor and the
  // cause, if one has failed, died or missed a deadline.
  ActorPhase Check();

 private:
  struct Watch {
    int64_t activity = 0;
    double last_active = 0;
  };

  ActorPhase CheckActor(int actor);

  const Scoreboard& scoreboard_;
  Layout& layout_;
  DeadlineSettings deadlines_;
  std::vector<Watch> watches_;
  Watch run_;  // All the actors' work together.
  double last_check_;
  // Seconds for which the learner itself was running, so that suspending the job is no stall.
  double watched_ = 0;
  double watched_until_stop_ = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_SUPERVISOR_H_
