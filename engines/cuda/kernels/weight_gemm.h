// The gradient of a linear layer's or a convolution's weights, as parts for Collect to add up.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_WEIGHT_GEMM_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_WEIGHT_GEMM_H_

#include <cuda_runtime_api.h>

#include <cstdint>
#include <span>

#include "engines/cuda/kernels/patches.h"

namespace hogpen::fused {

struct WeightGemm {
  // Of the rows, for the current GPU.
  int64_t BestParts() const;
  // Whether it leaves so much of that idle that it can share a launch.
  bool Small() const;

  Patches inputs;
  Patches gradients;  // Plain, with as many rows and of the same type.
  int parts = 1;
  float* weights = nullptr;  // parts x outputs x the inputs' columns.
  float* biases = nullptr;   // parts x outputs, or null.
};

// One, or up to kMostTogether small ones of one type.
void MultiplyForWeights(std::span<const WeightGemm> gemms, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_WEIGHT_GEMM_H_
