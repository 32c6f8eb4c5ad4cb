// The loss of outputs that lie in device memory.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_MEAN_LOSS_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_MEAN_LOSS_H_

#include <cuda_runtime_api.h>

#include "engines/cuda/kernels/loss_inputs.h"
#include "engines/cuda/kernels/tensor.h"
#include "objectives/objective.h"

namespace hogpen::fused {

struct MeanLoss {
  int blocks() const { return (rows + kThreads - 1) / kThreads; }

  LossInputs inputs;
  int rows = 0;
  int columns = 0;
  const float* outputs = nullptr;
  float* gradient = nullptr;
  Tensor copy;  // Receives the gradient too, unless it is the same memory.
};

// Of `kind`, only the alternative matters.
void TakeLoss(const Objective& kind, const MeanLoss& loss, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_MEAN_LOSS_H_
