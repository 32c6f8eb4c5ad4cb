#include <algorithm>

#include "engines/cuda/kernels/optimizer.h"
#include "engines/cuda/kernels/values.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

gpu::LaunchShape ShapeFor(int64_t size) {
  return {std::min<int64_t>(gpu::Blocks(size, kThreads), 8 * gpu::CurrentLimits().processors)};
}

template <OptimizerKind kKind>
__device__ void Descend(const GradientStep& job, const OptimizerStep& step, float factor) {
  const float rate = job.target_rate != nullptr ? *job.target_rate : 0;
  for (int64_t i = ThreadIndex(); i < job.size; i += ThreadCount()) {
    const float change =
        -Descent<kKind>(step, job.gradient[i] * factor, job.first_moment[i], job.second_moment[i]);
    // Kernels of different streams sweep the buffer together, so a plain store would lose steps.
    if (rate == 0) {
      atomicAdd(job.weights + i, change);
    } else {
      job.target[i] =
          ((1 - rate) * job.target[i]) + (rate * (atomicAdd(job.weights + i, change) + change));
    }
  }
}

// Every block finishes the norm for itself, which saves a launch.
__global__ void StepKernel(const GradientStep __grid_constant__ job) {
  const OptimizerStep step = job.step != nullptr ? *job.step : OptimizerStep{};
  float sum = 0;
#pragma unroll 4
  for (int i = static_cast<int>(threadIdx.x); i < job.square_count; i += kThreads)
    sum += job.squares[i];
  const float norm = sqrtf(OverBlock(sum, Plus()));
  if (job.norm != nullptr && ThreadIndex() == 0) *job.norm = norm;
  const float factor = ClippingFactor(norm, job.max_norm);
  for (int64_t i = ThreadIndex(); job.exported != nullptr && i < job.size; i += ThreadCount())
    job.exported[i] = job.gradient[i] * factor;
  if (!std::isfinite(norm) || step.epsilon == 0) return;
  if (step.kind == OptimizerKind::kSgd) Descend<OptimizerKind::kSgd>(job, step, factor);
  if (step.kind == OptimizerKind::kRmsProp) Descend<OptimizerKind::kRmsProp>(job, step, factor);
  if (step.kind == OptimizerKind::kAdam) Descend<OptimizerKind::kAdam>(job, step, factor);
}

__global__ void AddKernel(const Addition __grid_constant__ addition) {
  for (int64_t i = ThreadIndex(); i < addition.size; i += ThreadCount())
    atomicAdd(addition.weights + i, addition.change[i]);
}

}  // namespace

void UseGradient(const GradientStep& job, cudaStream_t stream) {
  gpu::Launch(StepKernel, ShapeFor(job.size), job, stream);
}

void AddAtomically(const Addition& addition, cudaStream_t stream) {
  gpu::Launch(AddKernel, ShapeFor(addition.size), addition, stream);
}

}  // namespace hogpen::fused
