#include <algorithm>
#include <cmath>
#include <cstdint>

#include "engines/cuda/kernels/gradient_step.h"
#include "engines/cuda/kernels/launch.h"
#include "engines/cuda/kernels/optimizer.h"
#include "engines/cuda/kernels/values.h"

namespace hogpen::fused {
namespace {

// As many blocks as fit on the processors at once.
gpu::LaunchShape ShapeFor(int64_t size) {
  return {std::min<int64_t>(gpu::Blocks(size, kThreads), 4 * gpu::CurrentLimits().processors)};
}

// A warp has a row.
__device__ __forceinline__ void LengthKernel(const UnitRows& job) {
  const int64_t index = ThreadIndex() / kWarp;
  if (index >= job.count) return;
  const UnitRows::Row row = job.rows[index];
  if (!job.update->groups[row.group].taken()) return;
  float* const weights = job.weights + row.offset;
  float squares = 0;
#pragma unroll 8
  for (int i = Lane(); i < row.size; i += kWarp) squares += weights[i] * weights[i];
  const float factor = UnitFactor(OverWarp(squares, Plus()));
#pragma unroll 8
  for (int i = Lane(); i < row.size; i += kWarp) weights[i] *= factor;
}

__device__ __forceinline__ void SquaresKernel(const GradientSquares& job) {
  float sum = std::isfinite(*job.loss) ? 0 : NAN;
  for (int64_t i = ThreadIndex(); i < job.size; i += ThreadCount())
    sum += job.gradient[i] * job.gradient[i];
  sum = OverBlock(sum, Plus());
  if (threadIdx.x == 0) job.squares[blockIdx.x] = sum;
}

__device__ __forceinline__ void AddKernel(const Addition& addition) {
  for (int64_t i = ThreadIndex(); i < addition.size; i += ThreadCount())
    atomicAdd(addition.weights + i, addition.change[i]);
}

}  // namespace

void UseGradient(const GradientStep& job, cudaStream_t stream) {
  // With few weights a thread's own time counts, and with many the width of its loads.
  const bool few = job.size <= int64_t{4} * kThreads * gpu::CurrentLimits().processors;
  few ? Launch<StepKernel<1>>(ShapeFor(job.size), job, stream)
      : Launch<StepKernel<4>>(ShapeFor(job.size / 4), job, stream);
}

void RestoreLengths(const UnitRows& job, cudaStream_t stream) {
  Launch<LengthKernel>({gpu::Blocks(job.count, kThreads / kWarp)}, job, stream);
}

void SumSquares(const GradientSquares& job, cudaStream_t stream) {
  Launch<SquaresKernel>({job.count}, job, stream);
}

void AddAtomically(const Addition& addition, cudaStream_t stream) {
  Launch<AddKernel>(ShapeFor(addition.size), addition, stream);
}

}  // namespace hogpen::fused
