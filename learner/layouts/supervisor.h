// Notices an actor that has failed, died or stalled, and has it replaced where that is possible.
#ifndef HOGPEN_LEARNER_LAYOUTS_SUPERVISOR_H_
#define HOGPEN_LEARNER_LAYOUTS_SUPERVISOR_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "actors/telemetry/scoreboard.h"
#include "common/config/config.h"
#include "learner/layouts/layout.h"
#include "learner/layouts/restart_budget.h"

namespace hogpen {

// The thread that owns the layout calls it, several times a second.
class Supervisor {
 public:
  Supervisor(const Config& config, const Scoreboard& scoreboard, Layout& layout,
             std::function<void(const Restart&)> on_restart);

  // The phase of the actor that is furthest behind. Throws RunError, naming the actor and the
  // cause, if one has failed, died or missed a deadline and cannot be replaced. `learner_beats`
  // rises while the learner does something that actors may have to wait for.
  ActorPhase Check(int64_t learner_beats);

 private:
  struct Watch {
    int64_t activity = 0;
    double last_active = 0;
    double spawned_at = 0;
    int64_t steps_at_failure = -1;
    std::optional<double> respawn_at;  // While its replacement is held back.
    // An error from before any training. If the replacement has one too, that ends the run.
    std::optional<Restart> untold;
  };

  // What is wrong with an actor in `phase`, if anything.
  std::optional<std::string> Trouble(int actor, ActorPhase phase,
                                     const std::optional<std::string>& ended);
  ActorPhase CheckActor(int actor);
  // The same, for one whose replacement is held back.
  ActorPhase CheckHeldBack(int actor);
  // The first that has finished, which it does when no step is left to claim.
  std::optional<int> FinishedActor() const;
  void Respawn(int actor);
  void Tell(Watch& watch) const;
  // Has the actors take the steps that their dead predecessors had claimed. False if none are due.
  bool MakeUpSteps();

  const Config& config_;
  const Scoreboard& scoreboard_;
  Layout& layout_;
  std::function<void(const Restart&)> on_restart_;
  std::vector<Watch> watches_;
  std::vector<RestartBudget> budgets_;
  Watch run_;  // All the actors' work together.
  bool claims_lost_ = false;
  int64_t gradients_at_launch_;
  bool trained_ = false;  // Whether any actor has computed a gradient since.
  double last_check_;
  // Seconds for which the learner itself was running, so that suspending the job is no stall.
  double watched_ = 0;
  double watched_until_stop_ = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_LAYOUTS_SUPERVISOR_H_
