// An embedding. An index that is outside its table gives NaN.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_LOOKUP_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_LOOKUP_H_

#include <cuda_runtime_api.h>

#include <cstdint>

#include "engines/cuda/kernels/tensor.h"

namespace hogpen::fused {

struct Lookup {
  const float* indices = nullptr;
  int64_t count = 0;
  const float* table = nullptr;
  int entries = 0;
  int width = 0;
  int padding = -1;  // The entry that gets no gradient.
  Tensor values;     // The results, or going back their gradients.
  int parts = 1;
  float* gradient = nullptr;  // parts x entries x width.
};

void LookUp(const Lookup& lookup, cudaStream_t stream);
void LookUpBack(const Lookup& lookup, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_LOOKUP_H_
