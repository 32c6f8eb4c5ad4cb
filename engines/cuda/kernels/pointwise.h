// Operations on each value by itself. All tensors are laid out alike.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_POINTWISE_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_POINTWISE_H_

#include <cuda_runtime_api.h>

#include <cstdint>

#include "engines/cuda/kernels/activation.h"
#include "engines/cuda/kernels/tensor.h"

namespace hogpen::fused {

struct Pointwise {
  enum Kind : uint8_t {
    kActivation,  // Of a.
    kBack,        // The gradient a, taken back through the activation of b.
    kFusedBack,   // The same, where b is the activation's result.
    kSum,
    kGemm,
  };

  Kind kind = kActivation;
  Tensor a;
  Tensor b;
  Tensor result;
  int64_t size = 0;
  bool add = false;  // To what is there.
  Activation activation;
};

void Compute(const Pointwise& operation, cudaStream_t stream);

// The same for one value of each row. Its tensors begin at that value, and null reads as 0.
struct ValueStep {
  Pointwise operation;
  int64_t read_stride = 0;
  int64_t result_stride = 0;
  int level = 0;  // It sees the results of lower ones.
};

// Up to kThreads steps, so that a chain of operations on short rows takes one launch.
struct RowProgram {
  const ValueStep* steps = nullptr;
  int count = 0;
  int levels = 0;
  int rows = 0;
};

void Compute(const RowProgram& program, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_POINTWISE_H_
