// All that follows a backward pass, in one block for each run of a gang. Three kernels would each
// spend most of their time waiting for their first loads.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_WHOLE_UPDATE_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_WHOLE_UPDATE_H_

#include <cuda_runtime_api.h>

#include <cstdint>
#include <span>

#include "engines/cuda/kernels/optimizer.h"
#include "engines/cuda/kernels/weights.h"

namespace hogpen::fused {

struct WholeUpdate {
  // Whether it can do this work on so many weights, and sooner than a kernel for each part.
  bool Suits(int64_t weights) const;
  // As Collect, UseGradient and CopyWeights in turn. It has one of the `squares`.
  void Start(const Collection& collection, GradientStep step, cudaStream_t stream) const;

  std::span<const GradientParts> parts;
  std::span<const WeightCopy> copies;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_WHOLE_UPDATE_H_
