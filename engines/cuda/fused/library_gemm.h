// Large products of bfloat16 matrices, by cuBLASLt. It is loaded when a model first needs it.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_LIBRARY_GEMM_H_
#define HOGPEN_ENGINES_CUDA_FUSED_LIBRARY_GEMM_H_

#include <cuda_runtime_api.h>

#include <cstdint>
#include <functional>

#include "engines/cuda/kernels/tensor.h"
#include "gpu/device_arena.h"

namespace hogpen::fused {

// result = left x right. Each matrix has its rows `pitch` values apart, a multiple of 8.
struct LibraryGemm {
  struct Matrix {
    Tensor values;
    int64_t pitch = 0;
    bool transposed = false;  // Whether it is stored so.
  };

  // Whether it is worth loading the library for, and the library is there.
  static bool Suits(int64_t rows, int64_t columns, int64_t depth);

  // Null if the library has no kernel for it.
  std::function<void(cudaStream_t)> Plan(gpu::DeviceArena& arena) const;

  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  Matrix left;
  Matrix right;
  Matrix result;
  const void* bias = nullptr;  // Of the result's type.
  bool relu = false;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_LIBRARY_GEMM_H_
