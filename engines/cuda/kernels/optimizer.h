// Clipping and the optimizers' steps. Several streams may update one set of weights at once.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_OPTIMIZER_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_OPTIMIZER_H_

#include <cuda_runtime_api.h>

#include <cstdint>

#include "objectives/optimizer_rule.h"

namespace hogpen::fused {

struct GradientStep {
  const float* gradient = nullptr;
  int64_t size = 0;
  // Their sum is the square of the norm. Without any, the gradient is taken as it is.
  const float* squares = nullptr;
  int square_count = 0;
  float max_norm = 0;     // 0 for no clipping.
  float* norm = nullptr;  // Receives it, from before clipping.

  // Either the clipped gradient goes here,
  float* exported = nullptr;
  // or this step is taken, unless the norm is not finite or the step is all zeros.
  const OptimizerStep* step = nullptr;
  float* weights = nullptr;
  float* first_moment = nullptr;
  float* second_moment = nullptr;
  // These then move by that share of the way to the new weights, if there is one.
  float* target = nullptr;
  const float* target_rate = nullptr;
};
void UseGradient(const GradientStep& job, cudaStream_t stream);

struct Addition {
  const float* change = nullptr;
  float* weights = nullptr;
  int64_t size = 0;
};
void AddAtomically(const Addition& addition, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_OPTIMIZER_H_
