// What actors do. A task is written once, and knows neither its layout nor its engine.
#ifndef HOGPEN_ACTORS_TASKS_TASK_H_
#define HOGPEN_ACTORS_TASKS_TASK_H_

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "actors/actor_plan.h"
#include "actors/exchange/gradient_exchange.h"
#include "actors/exchange/sync_exchange.h"
#include "actors/loop_plan.h"
#include "actors/telemetry/scoreboard.h"
#include "actors/telemetry/timeline.h"
#include "common/error.h"
#include "common/random.h"
#include "common/routine.h"
#include "engines/engine.h"
#include "models/graph/architecture.h"
#include "models/interface/model_interface.h"

namespace hogpen {

class PacedReplay;  // actors/collection/paced_replay.h

// An actor's failure that a replacement would only repeat.
class LastingError : public RunError {
 public:
  using RunError::RunError;
};

// One actor's view of the run. All that it refers to outlives the actor.
struct ActorContext {
  const ActorPlan& plan;
  Engine& engine;
  const Scoreboard& scoreboard;
  const GradientExchange& exchange;
  int index = 0;
  int restart = 0;
  int group = 0;  // An actor has actors.groups of these, on one thread.
  const Timeline* timeline = nullptr;
  const LoopPlan* loop = nullptr;       // For task learn.
  const SyncExchange* sync = nullptr;   // Under learn.update=sync.
  const PacedReplay* replay = nullptr;  // For an algorithm that has one.

  ActorRecord& record() const { return scoreboard.records()[index]; }
  EnvironmentShare share() const { return EnvironmentShare(plan, index, group); }
  // Where the group says what it is doing.
  Track track() const { return timeline != nullptr ? timeline->ActorTrack(index, group) : Track(); }

  StreamKey Key(Purpose purpose) const {
    return {.seed = plan.seed,
            .purpose = purpose,
            .host = plan.rank.index,
            .actor = index,
            .restart = (scoreboard.launch() << 16) + restart,
            .index = group << 16};  // Leaves room for the group's environments.
  }

  // For one of the run's environments, whichever actor has it.
  StreamKey EnvironmentKey(Purpose purpose, int64_t env) const {
    return {.seed = plan.seed,
            .purpose = purpose,
            .restart = Key(purpose).restart,
            .index = static_cast<int>(env)};
  }

  // How many of `wanted` steps, numbered from `first`, are within this rank's share of stop.steps.
  int Allowed(int64_t first, int wanted) const;
  // Claims steps, and returns how many of them may be run: 0 once the run has had them all.
  int Claim(int wanted) const { return Allowed(scoreboard.Claim(wanted), wanted); }

  // Counts a finished backward step. Throws LastingError if its gradient is not finite.
  void CountGradient(const TrainingResult& result) const;

  // Adds LoopPlan::Statistics of so many updates, whose results are summed.
  void Report(const TrainingResult& sums, int updates, double explained_variance,
              double learning_rate) const;
};

bool IsFinite(const TrainingResult& result);
// Throws LastingError unless the loss and the gradient are.
void RequireFinite(const TrainingResult& result);

// One group of an actor.
class Actor {
 public:
  Actor() = default;
  Actor(const Actor&) = delete;
  Actor& operator=(const Actor&) = delete;
  virtual ~Actor() = default;

  // Works until no steps are left. When the run is stopped early, the routine is destroyed at one
  // of its waits, so it counts each step as soon as it is complete.
  virtual Routine Run() = 0;
};

// The size of one group of an actor, for setting memory aside before it starts.
struct ActorDemand {
  int64_t input_bytes = 0;     // In all its input buffers and rollouts.
  int64_t predicted_rows = 0;  // In its largest request.
  int64_t trained_rows = 0;
  int64_t label_bytes = 0;  // Of its trainer.
};

// Any thread may call anything.
class Task {
 public:
  Task() = default;
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  virtual ~Task() = default;

  virtual InputSpec Input() const = 0;
  virtual std::vector<Head> Heads() const = 0;
  // Adds what else it trains to a model with those heads. Throws UsageError if it cannot.
  virtual Architecture Complete(Architecture model) const { return model; }
  virtual ActorDemand Demand(const ActorPlan& actors, const LoopPlan* loop) const = 0;
  // Null for a task without an environment.
  virtual const ModelInterface* Interface() const { return nullptr; }
  // Makes all that the actor needs from the engine. This is start-up, and is not timed.
  virtual std::unique_ptr<Actor> MakeActor(const ActorContext& context) const = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_TASKS_TASK_H_
