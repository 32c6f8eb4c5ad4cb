// A process whose only job is to fork actors.
//
// The learner goes on to start threads and CUDA, after which it cannot fork safely. The nursery is
// forked before that and stays as it was, so it can start an actor at any time, and start one
// again. Actors die with the nursery, and the nursery dies with the learner.
#ifndef HOGPEN_LEARNER_LAYOUTS_NURSERY_H_
#define HOGPEN_LEARNER_LAYOUTS_NURSERY_H_

#include <atomic>
#include <functional>
#include <optional>
#include <string>

#include "actors/telemetry/scoreboard.h"
#include "common/process/child_process.h"
#include "common/process/shared_memory.h"

namespace hogpen {

// One thread calls it at a time. The thread that made it must outlive it.
class Nursery {
 public:
  // What an actor's process runs. It sees memory as it was when the nursery was made, and whatever
  // it throws becomes the actor's failure.
  using Body = std::function<void(int actor, int restart)>;

  // The rules of common/process/child_process.h apply.
  Nursery(const Scoreboard& scoreboard, const Body& body);

  // Starts the actor soon, after killing its earlier process if that is still there.
  void Spawn(int actor);
  // As Spawn, but returns only when the earlier process is gone and the actor's phase is reset.
  // Throws RunError if it will not die.
  void Respawn(int actor);

  // How the actor's latest process ended, once it has.
  std::optional<std::string> Exit(int actor) const;
  // As Exit, but throws RunError if the nursery has died.
  std::optional<std::string> Ended(int actor);

  // Kills and reaps every process that is left. Actors that have finished get `seconds` to exit.
  void Close(double seconds);

 private:
  // Each counts an actor's processes.
  struct Slot {
    std::atomic<int> requested;  // Written by the learner.
    std::atomic<int> started;    // Written by the nursery, just before it forks.
    std::atomic<int> ended;      // Written by the nursery, after `status`.
    std::atomic<int> status;
  };
  struct Control {
    std::atomic<double> kill_at;  // By Now(). Written before `closing`.
    std::atomic<bool> closing;
  };

  int Serve(const Scoreboard& scoreboard, const Body& body) const;

  SharedArray<Slot> slots_;
  SharedArray<Control> control_{1};
  std::optional<ChildProcess> process_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_LAYOUTS_NURSERY_H_
