// What comes before and after the updates of an epoch, and after the last epoch.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_EPOCHS_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_EPOCHS_H_

#include <cuda_runtime_api.h>

#include <cstdint>

#include "engines/cuda/kernels/turn.h"

namespace hogpen::fused {

struct Epoch : TurnView {
  int sequence = 1;
  int minibatches = 1;
  int capacity = 0;                          // Of a minibatch, in rows.
  const Random* streams = nullptr;           // For each environment.
  int32_t* order = nullptr;                  // A place for each sequence.
  int32_t* rows = nullptr;                   // minibatches x capacity.
  const OptimizerStep* all_steps = nullptr;  // Of the turn.
  OptimizerStep* steps = nullptr;            // These two have one for each minibatch.
  const TrainingResult* results = nullptr;
};

// Deals the rows as SyncTrainer does. Once the turn has halted, its steps are all zeros.
void BeginEpoch(const Epoch& epoch, cudaStream_t stream);
void EndEpoch(const Epoch& epoch, cudaStream_t stream);

// Adds a batch's observations to their normaliser.
struct ObservationTally : TurnView {
  int features = 0;
  const int32_t* counted = nullptr;  // As in DeviceBatchSpec.
  bool clips = false;
  int parts = 1;
  FeatureMoments* sums = nullptr;    // parts x features.
  FeatureMoments* totals = nullptr;  // Over the run.
  float* means = nullptr;
  float* factors = nullptr;
};
void TallyObservations(const ObservationTally& tally, cudaStream_t stream);

// Sends the figures to the host. After a failure it looks at the first `floats` of each
// observation.
struct Conclusion : TurnView {
  int floats = 0;
};
void Conclude(const Conclusion& conclusion, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_EPOCHS_H_
