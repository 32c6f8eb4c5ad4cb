// A way of laying actors out on a machine. A layout knows no task.
#ifndef HOGPEN_LEARNER_LAYOUTS_LAYOUT_H_
#define HOGPEN_LEARNER_LAYOUTS_LAYOUT_H_

#include <optional>
#include <string>
#include <string_view>

#include "actors/exchange/gradient_exchange.h"
#include "actors/tasks/task.h"
#include "actors/telemetry/scoreboard.h"
#include "actors/telemetry/timeline.h"
#include "common/config/config.h"
#include "engines/engine.h"
#include "engines/registry.h"
#include "learner/trace/gpu_trace.h"

namespace hogpen {

struct ServerPlan {
  int max_rows = 1;  // In a batch.
  double deadline_seconds = 0;
};

// What all the processes of a run have in common. It is complete before the first fork, and what
// it refers to outlives the layout.
struct RunContext {
  const ActorPlan& plan;
  const Task& task;
  const Scoreboard& scoreboard;
  const GradientExchange& exchange;
  EngineFactory make_engine;
  EngineSpec engine_spec;
  const Timeline* timeline = nullptr;
  const GpuTrace* gpu_trace = nullptr;  // Null unless a GPU is being traced.
  const LoopPlan* loop = nullptr;       // For task learn.
  const SyncExchange* sync = nullptr;   // Under learn.update=sync.
  const PacedReplay* replay = nullptr;
  ServerPlan server;

  int actors() const { return plan.count; }
  ActorContext ContextOf(int actor, Engine& engine, int restart = 0) const {
    return {plan,        engine,   scoreboard, exchange, actor, restart,
            /*group=*/0, timeline, loop,       sync,     replay};
  }
  // A new named track, in the trace and in result.json, for one of the learner's threads. Any of
  // them may call this.
  Track AddTrack(std::string_view name) const {
    return timeline != nullptr ? timeline->AddTrack(name) : Track();
  }
};

// It is made while the learner has one thread and no engine, which is the last chance to fork.
// Only that thread calls it.
class Layout {
 public:
  Layout() = default;
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;
  virtual ~Layout() = default;

  // Starts every actor. `engine` is the learner's, and lives until Close has returned true.
  virtual void Launch(Engine& engine) = 0;

  // Called once every actor is ready, and before any starts.
  virtual void Prepare() {}

  // How the actor's process ended ("was killed by SIGKILL"), once it has. Throws RunError if the
  // layout itself has broken down.
  virtual std::optional<std::string> Ended(int /*actor*/) { return std::nullopt; }

  // Ends the actor if it is still there, and starts another in its place with new random streams.
  // On return its phase is no longer the old one's.
  virtual bool CanRespawn() const { return false; }
  virtual void Respawn(int /*actor*/) {}

  // Ends whatever is left, after Scoreboard::Stop, giving actors up to `seconds` to close their
  // environments. False if a thread is stuck: nothing can end one, so the layout and all that it
  // uses must then be kept for as long as the process lives.
  virtual bool Close(double seconds) = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_LAYOUTS_LAYOUT_H_
