// Adds a batch's observations to their normaliser, after TakeReturns.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_NORMALIZER_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_NORMALIZER_H_

#include <cuda_runtime_api.h>

#include <cstdint>

#include "engines/cuda/kernels/iteration.h"

namespace hogpen::fused {

struct ObservationTally : IterationView {
  int features = 0;
  const int32_t* counted = nullptr;  // As in DeviceBatchSpec.
  bool clips = false;
  int parts = 1;
  FeatureMoments* sums = nullptr;      // parts x features.
  FeatureMoments* of_ranks = nullptr;  // ranks x features.
  FeatureMoments* totals = nullptr;    // Over the run.
  float* means = nullptr;
  float* factors = nullptr;
};

// Writes this rank's moments. With no other rank that is all.
void TallyObservations(const ObservationTally& tally, cudaStream_t stream);
// Otherwise this follows, once the ranks have gathered them.
void MergeObservations(const ObservationTally& tally, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_NORMALIZER_H_
