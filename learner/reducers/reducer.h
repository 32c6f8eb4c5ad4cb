// What differs between the modes of learn.update, for a batch on the host: which steps an iteration
// takes, and how an actor's gradient reaches the shared weights.
#ifndef HOGPEN_LEARNER_REDUCERS_REDUCER_H_
#define HOGPEN_LEARNER_REDUCERS_REDUCER_H_

#include <cstdint>
#include <memory>
#include <span>

#include "actors/collection/iteration.h"
#include "actors/tasks/task.h"
#include "common/routine.h"
#include "objectives/training_result.h"

namespace hogpen {

// Of one minibatch, from one actor.
struct Gradient {
  std::span<const float> values;  // For GradientUse::kExport.
  int rows = 0;                   // That count. With none, there are no values and no result.
  TrainingResult result;
  UpdateRates rates;
  int64_t acted_at = 0;   // SharedModel::updates() when its steps were taken.
  bool reported = false;  // Set by the reducer, for the one actor that is to report the update.
};

class Reducer {
 public:
  Reducer() = default;
  Reducer(const Reducer&) = delete;
  Reducer& operator=(const Reducer&) = delete;
  virtual ~Reducer() = default;

  // It chooses what the trainer does with a gradient, and whether it clips it too.
  virtual std::unique_ptr<Trainer> MakeTrainer(TrainerSpec spec) = 0;

  // Finds the next iteration, after one in which `taken` steps were counted.
  virtual Routine Begin(Iteration& iteration, int64_t taken) = 0;
  // Replaces each value with its sum over the actors whose steps are one batch, once all have come.
  virtual Routine Sum(std::span<double> /*values*/) { return {}; }
  // After that trainer has finished. Under sync it replaces the result with the whole
  // minibatch's.
  virtual Routine Reduce(Gradient& gradient) = 0;
  // Whether to give the batch up. Calls then return at once, and their results mean nothing.
  virtual bool cancelled() const = 0;

 protected:
  // For a gradient that the trainer has applied.
  static void CountApplied(const ActorContext& context, Gradient& gradient) {
    gradient.reported = gradient.rows > 0;
    if (gradient.reported)
      context.record().CountUpdate(context.engine.model().updates() - 1 - gradient.acted_at);
  }
};

// hogwild, learner and lockstep: each actor's rollout is a batch of its own.
std::unique_ptr<Reducer> MakeIndependentReducer(const ActorContext& context);
// sync: the steps of all actors, and perhaps of all ranks, are one batch.
std::unique_ptr<Reducer> MakeSyncReducer(const ActorContext& context);
// The shared memory in which those add up their gradients.
int64_t SyncGradientFloats(const LoopPlan& plan, const ActorPlan& actors);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_REDUCERS_REDUCER_H_
