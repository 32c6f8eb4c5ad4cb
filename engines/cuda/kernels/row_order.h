// Changes the order of a batch's rows, between sequence by sequence and step by step.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_ROW_ORDER_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_ROW_ORDER_H_

#include <cuda_runtime_api.h>

#include <cstdint>

#include "engines/cuda/kernels/tensor.h"

namespace hogpen::fused {

// Row i * inner + j becomes row j * outer + i.
struct RowTransposition {
  Tensor from;
  Tensor to;
  int64_t from_pitch = 0;
  int64_t to_pitch = 0;
  int width = 0;
  int outer = 0;
  int inner = 0;
};

void TransposeRows(const RowTransposition& job, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_ROW_ORDER_H_
