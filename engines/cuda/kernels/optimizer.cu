#include <algorithm>
#include <cmath>
#include <cstdint>

#include "engines/cuda/kernels/optimizer.h"
#include "engines/cuda/kernels/values.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

gpu::LaunchShape ShapeFor(int64_t size) {
  return {std::min<int64_t>(gpu::Blocks(size, kThreads), 8 * gpu::CurrentLimits().processors)};
}

__device__ void Descend(const GradientStep& job, const OptimizerStep& step, float gradient,
                        int64_t i, float target_rate) {
  const float weight = step.pull + step.shrink > 0 ? job.weights[i] : 0;
  float& first = job.first_moment[i];
  float& second = job.second_moment[i];
  float change = 0;
  if (step.kind == DescentKind::kAdam) {
    change = -Descent<DescentKind::kAdam>(step, gradient, weight, first, second);
  } else if (step.kind == DescentKind::kRmsProp) {
    change = -Descent<DescentKind::kRmsProp>(step, gradient, weight, first, second);
  } else {
    change = -Descent<DescentKind::kSgd>(step, gradient, weight, first, second);
  }
  // Kernels of different streams sweep the buffer together, so a plain store would lose steps.
  if (target_rate == 0) {
    atomicAdd(job.weights + i, change);
  } else {
    job.target[i] = ((1 - target_rate) * job.target[i]) +
                    (target_rate * (atomicAdd(job.weights + i, change) + change));
  }
}

// Every block finishes the norm for itself, which saves a launch.
__global__ void StepKernel(const GradientStep __grid_constant__ job) {
  const bool updates = job.update != nullptr && (job.count == nullptr || *job.count > 0);
  const OptimizerStep first = job.update != nullptr ? job.update->groups[0] : OptimizerStep{};
  const float target_rate = job.update != nullptr ? job.update->target_rate : 0;
  float sum = 0;
#pragma unroll 4
  for (int i = static_cast<int>(threadIdx.x); i < job.square_count; i += kThreads)
    sum += job.squares[i];
  const float norm = sqrtf(OverBlock(sum, Plus()));
  if (job.norm != nullptr && ThreadIndex() == 0) *job.norm = norm;
  const float factor = ClippingFactor(norm, job.max_norm);
  for (int64_t i = ThreadIndex(); job.exported != nullptr && i < job.size; i += ThreadCount())
    job.exported[i] = job.gradient[i] * factor;
  if (!std::isfinite(norm) || !updates) return;
  for (int64_t i = ThreadIndex(); i < job.size; i += ThreadCount()) {
    const WeightLine line =
        job.lines != nullptr ? job.lines[i / WeightLine::kFloats] : WeightLine{.decays = true};
    OptimizerStep step = line.group == 0 ? first : job.update->groups[line.group];
    if (!step.taken()) {
      if (target_rate > 0 && !job.momentum)
        job.target[i] = ((1 - target_rate) * job.target[i]) + (target_rate * job.weights[i]);
      continue;
    }
    if (!line.decays) step = step.WithoutDecay();
    const float gradient = job.gradient[i] * factor;
    if (!job.momentum) {
      Descend(job, line.muon ? step.AlongDirection() : step,
              line.muon ? job.direction[i] : gradient, i, target_rate);
    } else if (line.muon) {
      job.direction[i] = Muon::Momentum(*job.momentum, gradient, job.first_moment[i]);
    }
  }
}

__global__ void SquaresKernel(const GradientSquares __grid_constant__ job) {
  float sum = std::isfinite(*job.loss) ? 0 : NAN;
  for (int64_t i = ThreadIndex(); i < job.size; i += ThreadCount())
    sum += job.gradient[i] * job.gradient[i];
  sum = OverBlock(sum, Plus());
  if (threadIdx.x == 0) job.squares[blockIdx.x] = sum;
}

__global__ void AddKernel(const Addition __grid_constant__ addition) {
  for (int64_t i = ThreadIndex(); i < addition.size; i += ThreadCount())
    atomicAdd(addition.weights + i, addition.change[i]);
}

}  // namespace

void UseGradient(const GradientStep& job, cudaStream_t stream) {
  gpu::Launch(StepKernel, ShapeFor(job.size), job, stream);
}

void SumSquares(const GradientSquares& job, cudaStream_t stream) {
  gpu::Launch(SquaresKernel, {job.count}, job, stream);
}

void AddAtomically(const Addition& addition, cudaStream_t stream) {
  gpu::Launch(AddKernel, ShapeFor(addition.size), addition, stream);
}

}  // namespace hogpen::fused
