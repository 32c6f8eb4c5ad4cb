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
  TrainingBatch batch;  // All of its rows may be padding or burn-in, which have no loss.
  int64_t acted_at = 0;
};

class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  // The rows of this actor's largest minibatch. 0 if another actor computes all gradients.
  virtual int rows() const = 0;

  // Call it after the normalisers have been updated with the rollout. The rollout must stay valid
  // until the iteration's last minibatch has been trained on.
  virtual Routine Prepare(const Rollout& rollout) = 0;
  // Both are valid after Prepare. With a replay, each update is an epoch of one minibatch.
  virtual int epochs() const = 0;
  virtual double explained_variance() const { return 0; }

  // Call it for each minibatch in order, and only if rows() is above 0. The memory that the
  // minibatch points to is valid until the next call.
  virtual Routine Next(int epoch, int minibatch, Minibatch& next) = 0;
  // Call it after each minibatch, even one in which no row had a loss.
  virtual Routine Trained(const Trainer& /*trainer*/) { return {}; }
  // Call it if the last minibatch's gradient is not finite. Throws RunError if the cause is a value
  // that came from the environment.
  virtual void Blame() const = 0;
};

// The arguments must outlive the source.
std::unique_ptr<Source> MakeRolloutSource(const ActorContext& context, Reducer& reducer);
std::unique_ptr<Source> MakeReplaySource(const ActorContext& context, Reducer& reducer,
                                         const RunningNormalizers& normalizers);

// The shared memory through which the first actor gets the others' rollouts.
size_t GatheredBytes(const LoopPlan& plan, int64_t slots);
// The shared memory in which actors keep a replay's priorities, and list the steps that they drew.
size_t SharedDrawBytes(const LoopPlan& plan);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_LOOP_SOURCE_H_
