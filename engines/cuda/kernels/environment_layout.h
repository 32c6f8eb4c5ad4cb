// What the kernels that step environments are launched with.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_ENVIRONMENT_LAYOUT_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_ENVIRONMENT_LAYOUT_H_

#include "engines/cuda/kernels/batch_view.h"
#include "engines/cuda/kernels/dense_layout.h"

namespace hogpen::fused {

struct EnvironmentStep {
  static constexpr int kStart =
      -1;  // As a step: makes the environments, and their first observations.

  BatchView batch;
  void* slots = nullptr;
  const Random* starts = nullptr;
  int step = kStart;
};

struct DenseRollout {
  BatchView batch;
  void* slots = nullptr;
  const ActingTurn* turn = nullptr;
  DenseWeights weights;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_ENVIRONMENT_LAYOUT_H_
