#include "engines/cuda/kernels/pointwise.h"
#include "engines/cuda/kernels/values.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

__device__ __noinline__ float Result(Pointwise::Kind kind, Activation activation, float a,
                                     float b) {
  switch (kind) {
    case Pointwise::kActivation:
      return activation(a);
    case Pointwise::kBack:
      return a * activation.Slope(b);
    case Pointwise::kFusedBack:
      return activation.FusedBack(a, b);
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
  for (int i = 0; i < 8; ++i) a[i] = Result(operation.kind, operation.activation, a[i], b[i]);
  StoreEight(operation.result, index, left, a, operation.add);
}

// A block has a row, and a thread a step.
__global__ void RowKernel(const RowProgram __grid_constant__ program) {
  const ValueStep step = program.steps[Least<int>(threadIdx.x, program.count - 1)];
  const Pointwise& operation = step.operation;
  const auto read = [&](const Tensor& tensor) {
    return tensor.data != nullptr ? Load(tensor, blockIdx.x * step.read_stride) : 0;
  };
  for (int level = 0; level < program.levels; ++level) {
    if (level == step.level && static_cast<int>(threadIdx.x) < program.count) {
      const int64_t index = blockIdx.x * step.result_stride;
      const float old = operation.add ? Load(operation.result, index) : 0;
      const float a = read(operation.a);
      const float b = read(operation.b);
      Store(operation.result, index, old + Result(operation.kind, operation.activation, a, b));
    }
    __syncthreads();
  }
}

}  // namespace

void Compute(const RowProgram& program, cudaStream_t stream) {
  const auto threads = static_cast<int>(gpu::RoundUp(program.count, kWarp));
  gpu::Launch(RowKernel, {.across = program.rows, .threads = threads}, program, stream);
}

void Compute(const Pointwise& operation, cudaStream_t stream) {
  gpu::Launch(PointwiseKernel, {gpu::Blocks(operation.size, 8 * kThreads)}, operation, stream);
}

}  // namespace hogpen::fused
