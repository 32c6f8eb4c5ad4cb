// The life of one actor, the same in every layout.
#ifndef HOGPEN_ACTORS_ACTOR_LOOP_H_
#define HOGPEN_ACTORS_ACTOR_LOOP_H_

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "actors/tasks/task.h"
#include "actors/telemetry/scoreboard.h"

namespace hogpen {

// In ps and in messages.
inline std::string ActorName(int actor) { return "hogpen-actor-" + std::to_string(actor); }

// An actor's groups, which take turns on the calling thread. Ready() and Wait() tell whether
// Resume() could do anything.
class ActorLoop : public Pending {
 public:
  // Sets the actor up and reports it ready. Call nothing else before Scoreboard::AwaitStart.
  ActorLoop(const Task& task, const ActorContext& context);

  // Whether the steps have run out or the run is stopping.
  bool done() const;
  // Runs each group that has nothing to wait for up to its next wait. False if there was none.
  bool Resume();
  // Reports the actor finished, once it is done().
  void Retire() const;

  bool Ready() override;
  void Wait() override;

 private:
  ActorContext context_;
  std::vector<std::unique_ptr<Actor>> groups_;
  std::vector<Routine> routines_;
  std::vector<Track> tracks_;
  // Whether a group that yields has its results already, and so only waits for its next turn.
  bool yields_to_wait_;
  size_t last_resumed_ = 0;
};

// All of an actor's life, for a layout that gives it a thread of its own.
void RunActor(const Task& task, const ActorContext& context);

// Runs `body`, and records anything that it throws as the actor's failure.
void ReportFailure(const Scoreboard& scoreboard, int actor, const std::function<void()>& body);

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_ACTOR_LOOP_H_
