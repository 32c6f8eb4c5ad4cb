#include "engines/cuda/kernels/pointwise.h"
#include "engines/cuda/kernels/values.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

__device__ __noinline__ float Result(const Pointwise& operation, float a, float b) {
  switch (operation.kind) {
    case Pointwise::kCurve:
      return operation.curve(a);
    case Pointwise::kBack:
      return a * operation.curve.Slope(b);
    case Pointwise::kFusedBack:
      return operation.curve.FusedBack(a, b);
    case Pointwise::kSum:
      return a + b;
    default:
      return a * b;
  }
}

__global__ void PointwiseKernel(const Pointwise __grid_constant__ operation) {
  const int64_t index = 8 * ThreadIndex();
  const int64_t left = operation.size - index;
  if (left <= 0) return;
  Eight a = LoadEight(operation.a, index, left);
  const Eight b = operation.b.data != nullptr ? LoadEight(operation.b, index, left) : Eight();
#pragma unroll
  for (int i = 0; i < 8; ++i) a[i] = Result(operation, a[i], b[i]);
  StoreEight(operation.result, index, left, a, operation.add);
}

}  // namespace

void Compute(const Pointwise& operation, cudaStream_t stream) {
  gpu::Launch(PointwiseKernel, {gpu::Blocks(operation.size, 8 * kThreads)}, operation, stream);
}

}  // namespace hogpen::fused
