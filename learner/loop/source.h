// Where the minibatches of a batch on the host come from: epochs over the last rollout, or replay.
#ifndef HOGPEN_LEARNER_LOOP_SOURCE_H_
#define HOGPEN_LEARNER_LOOP_SOURCE_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "actors/tasks/task.h"
#include "common/routine.h"
#include "engines/engine.h"
#include "learner/loop/rollout.h"
#include "learner/loop/running_normalizers.h"
#include "learner/reducers/reducer.h"

namespace hogpen {

struct Minibatch {
  TrainingBatch batch;  // It may have no rows that count.
  int64_t acted_at = 0;
};

class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  // The most that a minibatch has. 0 if another actor computes all gradients.
  virtual int rows() const = 0;

  // Once the normalisers have taken the rollout in. It lasts until the last minibatch is trained.
  virtual Routine Prepare(const Rollout& rollout) = 0;
  // What that has found. With a replay, each update is an epoch of one minibatch.
  virtual int epochs() const = 0;
  virtual double explained_variance() const { return 0; }

  // In order, and only if it has rows(). What it points to lasts until the next call.
  virtual Routine Next(int epoch, int minibatch, Minibatch& next) = 0;
  // After each, even if no row counted.
  virtual Routine Trained(const Trainer& /*trainer*/) { return {}; }
  // For that minibatch, if its gradient is not finite. Throws RunError if the environment is to
  // blame.
  virtual void Blame() const = 0;
};

// What they are given outlives them.
std::unique_ptr<Source> MakeRolloutSource(const ActorContext& context, Reducer& reducer);
std::unique_ptr<Source> MakeReplaySource(const ActorContext& context, Reducer& reducer,
                                         const RunningNormalizers& normalizers);

// The shared memory through which the first actor gets the others' rollouts.
size_t GatheredBytes(const LoopPlan& plan, int64_t slots);
// That in which actors keep a replay's priorities, and tell each other what they have drawn.
size_t SharedDrawBytes(const LoopPlan& plan);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_LOOP_SOURCE_H_
