// Muon's Newton-Schulz steps, for all of a model's matrices side by side.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_MUON_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_MUON_H_

#include <cuda_runtime_api.h>

#include <cstdint>

#include "engines/weight_update.h"

namespace hogpen::fused {

struct Orthogonalization {
  const WeightRange* matrices = nullptr;
  int count = 0;
  int64_t most_rows = 0;  // Of any matrix, or of its transpose if that is taller.
  int64_t most_columns = 0;
  // These are laid out like the weights. It takes the momenta, spoils them, and gives the result.
  float* momenta = nullptr;
  float* result = nullptr;
  float* grams = nullptr;
  float* factors = nullptr;
};

void Orthogonalize(const Orthogonalization& job, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_MUON_H_
