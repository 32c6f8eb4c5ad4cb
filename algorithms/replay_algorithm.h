// What an algorithm that learns from replay decides: its networks, how to act, and what a step is
// trained on. It knows nothing of layouts, of engines, or of how steps are kept and drawn.
#ifndef HOGPEN_ALGORITHMS_REPLAY_ALGORITHM_H_
#define HOGPEN_ALGORITHMS_REPLAY_ALGORITHM_H_

#include <cstdint>
#include <vector>

#include "common/random.h"
#include "common/spaces/table.h"
#include "models/architecture.h"
#include "objectives/objective.h"

namespace hogpen {

// Any thread may call anything. An action is its Distribution's choices or else its sample.
class ReplayAlgorithm {
 public:
  // Its loss's labels start with these.
  enum Label : uint8_t { kReward, kDiscount, kWeight };

  // Where one step of a batch goes.
  struct Row {
    const Table& labels;
    int64_t index;
    float* extras;  // Those of its StepGraph.
  };

  ReplayAlgorithm() = default;
  ReplayAlgorithm(const ReplayAlgorithm&) = delete;
  ReplayAlgorithm& operator=(const ReplayAlgorithm&) = delete;
  virtual ~ReplayAlgorithm() = default;

  virtual std::vector<Head> Heads() const = 0;
  // Adds whatever else it learns to a model with those heads, and the graph that trains it all.
  // Throws UsageError if it cannot.
  virtual Architecture Complete(const Architecture& model) const = 0;
  virtual Objective Loss() const = 0;

  // At the run's `step`. Before learn.replay.start it is at random, and `outputs` are zeros.
  virtual void Act(const float* outputs, const uint8_t* mask, int64_t step, Random& random,
                   int32_t* choices, float* sample) const = 0;

  // Writes the extras and the other labels.
  virtual void Describe(const void* action, const uint8_t* next_mask, Random& random,
                        const Row& row) const = 0;
  // How far a trained row was from its target. Of `row` it reads only the outputs and the labels.
  virtual float Error(const LossRow& row) const = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_REPLAY_ALGORITHM_H_
