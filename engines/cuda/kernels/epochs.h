// What comes before and after the updates of an epoch, and after the last epoch. With a replay an
// epoch is one update.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_EPOCHS_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_EPOCHS_H_

#include <cuda_runtime_api.h>

#include <cstdint>

#include "common/random.h"
#include "engines/cuda/kernels/iteration.h"
#include "engines/replay/draw_view.h"
#include "engines/shuffle.h"
#include "engines/weight_update.h"

namespace hogpen::fused {

struct Epoch : IterationView {
  int minibatches = 1;
  int capacity = 0;         // Of a minibatch, in rows.
  int32_t* rows = nullptr;  // minibatches x capacity. Those that are left over are Uncounted.
  KlRule kl;
  const WeightUpdate* all_updates = nullptr;  // Of the iteration.
  // These three have one for each minibatch. Once the iteration has halted, the updates are none.
  WeightUpdate* updates = nullptr;
  float* counts = nullptr;  // Of the rows that count.
  const TrainingResult* results = nullptr;
};

// An epoch begins with one of these two.
struct RolloutEpoch : Epoch {
  MinibatchShuffle shuffle;
  const Random* streams = nullptr;  // For each slot.
  int32_t* order = nullptr;         // A place for each sequence.
};
struct ReplayEpoch : Epoch {
  DrawView draws;
  const float* priorities = nullptr;  // From the loss, if the draws go by them.
};

// These three also take the epoch's updates. The first leaves the counts as they are.
void Shuffle(const RolloutEpoch& epoch, cudaStream_t stream);
// Its count holds for sequences of one step. `ahead` of its epoch, it only draws.
void Draw(const ReplayEpoch& epoch, bool ahead, cudaStream_t stream);
void CountRows(const Epoch& epoch, cudaStream_t stream);

void EndEpoch(const Epoch& epoch, cudaStream_t stream);

// PriorityTree::CatchUp, before an iteration's first draw, and DrawView::Prioritize.
void CatchUp(const ReplayEpoch& epoch, cudaStream_t stream);
void Prioritize(const ReplayEpoch& epoch, cudaStream_t stream);

// Sends the figures to the host. After a failure it looks at the first `floats` of each
// observation.
struct Conclusion : IterationView {
  int floats = 0;
};

void Conclude(const Conclusion& conclusion, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_EPOCHS_H_
