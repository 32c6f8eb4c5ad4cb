// What a learning algorithm decides: the model's heads, how to act, and how a rollout becomes
// updates. It knows nothing of layouts, of engines, or of who else is learning.
#ifndef HOGPEN_ALGORITHMS_ALGORITHM_H_
#define HOGPEN_ALGORITHMS_ALGORITHM_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "algorithms/rollout.h"
#include "common/random.h"
#include "common/routine.h"
#include "engines/device_batch.h"
#include "engines/engine.h"
#include "models/architecture.h"

namespace hogpen {

// The way from an algorithm to the shared weights, whichever learn.update it is. The batch is one
// actor's rollout, or under sync those of all actors, who then all make the same calls.
class BatchTrainer {
 public:
  static constexpr int kMaxSums = 8;

  BatchTrainer() = default;
  BatchTrainer(const BatchTrainer&) = delete;
  BatchTrainer& operator=(const BatchTrainer&) = delete;
  virtual ~BatchTrainer() = default;

  // Replaces each value with its sum over the batch's rollouts.
  virtual Routine Sum(std::span<double> values) = 0;

  // One pass over the batch: an optimizer step on each of learn.minibatches parts, which each epoch
  // draws anew. The objective's labels come from the rollout's columns of the same names, which
  // must not change between the epochs of a batch.
  virtual Routine Train(const Rollout& rollout, int epoch, const Objective& objective) = 0;
  // The means over the last epoch's minibatches.
  virtual const TrainingResult& result() const = 0;

  // For Algorithm::CorrectsLag: a predictor of the online weights, if others may have changed those
  // since the rollout began. Else null.
  virtual Predictor* IfLagging(const Rollout& rollout) = 0;

  // Sets one of Algorithm::BatchStatistics, for the updates that follow.
  virtual void Report(int statistic, double value) = 0;

  // Whether to give the batch up. Calls then return at once, and their results mean nothing.
  virtual bool cancelled() const = 0;
};

// One thread uses an instance at a time. `outputs` are the model's for one state, and start as the
// Distribution says, so that its mode is the greedy action.
class Algorithm {
 public:
  Algorithm() = default;
  Algorithm(const Algorithm&) = delete;
  Algorithm& operator=(const Algorithm&) = delete;
  virtual ~Algorithm() = default;

  virtual std::vector<Head> Heads() const = 0;
  virtual Objective Loss() const = 0;
  // The names of the figures that it reports for each batch, beside those of its loss.
  virtual std::vector<std::string> BatchStatistics() const { return {"explained_variance"}; }
  virtual bool CorrectsLag() const { return false; }

  // Writes the action of `row`, and whatever else it will need of that step. The mask is there.
  virtual void Act(const float* outputs, const Rollout& rollout, int64_t row, Random& random) = 0;
  // Of a state. `mask` is null without masks.
  virtual float Value(const float* outputs, const uint8_t* mask) const = 0;

  // Act may be called for another rollout meanwhile.
  virtual Routine Learn(const Rollout& rollout, BatchTrainer& trainer) = 0;

  // For a GPU that acts and learns by itself, from the run's `step` on. It must say what Act and
  // Learn do.
  virtual BatchRecipe Recipe(int64_t step) const = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_ALGORITHM_H_
