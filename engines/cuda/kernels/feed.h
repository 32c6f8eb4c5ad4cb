// Brings stored rows into a network: scaled, converted and rearranged.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_FEED_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_FEED_H_

#include <cuda_runtime_api.h>

#include <cstdint>

#include "engines/cuda/kernels/row_list.h"
#include "engines/cuda/kernels/tensor.h"

namespace hogpen::fused {

struct Feed {
  static constexpr int32_t kZeros = -1;

  int64_t offset = 0;  // Of the values in a stored row, in bytes.
  bool bytes = false;  // Whether they are, and not floats.
  Scaling scaling;
  // For each `run` of the results, the index of its first value, or kZeros. A run is 4 only if
  // everything is aligned for that.
  const int32_t* sources = nullptr;
  int run = 1;
  int size = 0;
  Tensor result;
  int64_t result_stride = 0;
};

void FeedRows(const Feed& feed, const RowList& rows, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_FEED_H_
