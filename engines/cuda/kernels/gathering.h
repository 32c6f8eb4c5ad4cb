// Makes values of a row from lists of others: every operation that moves, repeats, pools or
// averages.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_GATHERING_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_GATHERING_H_

#include <cuda_runtime_api.h>

#include <cstdint>

#include "engines/cuda/kernels/tensor.h"

namespace hogpen::fused {

struct Gathering {
  enum Kind : uint8_t {
    kSum,
    kLargest,  // The first of them, whose place goes to `chosen`, which lies as the result does.
    kChosen,   // The sum of those for which `chosen`, which lies as the source does, names the
               // target.
  };

  Kind kind = kSum;
  int64_t rows = 0;
  Tensor source;
  int64_t source_stride = 0;
  Tensor result;
  int64_t result_stride = 0;
  // List i is sources[starts[i]] to before sources[starts[i + 1]], and goes to targets[i].
  int lists = 0;
  const int32_t* starts = nullptr;
  const int32_t* sources = nullptr;
  const int32_t* targets = nullptr;
  float scale = 1;
  bool add = false;  // To what is there.
  int32_t* chosen = nullptr;
};

void Gather(const Gathering& gathering, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_GATHERING_H_
