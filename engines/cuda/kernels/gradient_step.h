// The kernel behind UseGradient.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_GRADIENT_STEP_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_GRADIENT_STEP_H_

#include <cmath>
#include <cstdint>

#include "engines/cuda/kernels/optimizer.h"
#include "engines/cuda/kernels/values.h"

namespace hogpen::fused {

// A thread takes a Run of neighbouring weights, which are of one WeightLine.
template <typename Run>
__device__ Run& RunAt(const float* floats, int64_t first) {
  return *reinterpret_cast<Run*>(const_cast<float*>(floats) + first);
}

// Returns the new weights.
template <int kCount, typename Run>
__device__ Run Descend(const GradientStep& job, const OptimizerStep& step, const Run& gradients,
                       int64_t at, Run weights) {
  const bool has_first = step.kind == DescentKind::kAdam;
  const bool has_second = step.kind != DescentKind::kSgd;
  Run first = has_first ? RunAt<Run>(job.first_moment, at) : Run{};
  Run second = has_second ? RunAt<Run>(job.second_moment, at) : Run{};
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    const float gradient = gradients.values[i];
    const float weight = weights.values[i];
    float change = 0;
    if (has_first) {
      change =
          -Descent<DescentKind::kAdam>(step, gradient, weight, first.values[i], second.values[i]);
    } else if (has_second) {
      change = -Descent<DescentKind::kRmsProp>(step, gradient, weight, first.values[i],
                                               second.values[i]);
    } else {
      change =
          -Descent<DescentKind::kSgd>(step, gradient, weight, first.values[i], second.values[i]);
    }
    // Kernels of different streams sweep the buffer together, so a plain store would lose steps.
    if (!job.alone) atomicAdd(job.weights + at + i, change);
    weights.values[i] += change;
  }
  if (has_first) RunAt<Run>(job.first_moment, at) = first;
  if (has_second) RunAt<Run>(job.second_moment, at) = second;
  if (job.alone) RunAt<Run>(job.weights, at) = weights;
  return weights;
}

// Every block finishes the norm for itself, which saves a launch.
template <int kCount>
__device__ __forceinline__ void StepKernel(const GradientStep& job) {
  using Run = Vector<float, kCount>;
  const bool updates = job.update != nullptr && (job.count == nullptr || *job.count > 0);
  const OptimizerStep first = job.update != nullptr ? job.update->groups[0] : OptimizerStep{};
  const float target_rate = job.update != nullptr ? job.update->target_rate : 0;
  float sum = 0;
#pragma unroll 4
  for (int i = static_cast<int>(threadIdx.x); i < job.square_count;
       i += static_cast<int>(blockDim.x))
    sum += job.squares[i];
  const float norm = sqrtf(OverBlock(sum, Plus()));
  if (job.norm != nullptr && ThreadIndex() == 0) *job.norm = norm;
  const float factor = ClippingFactor(norm, job.max_norm);
  for (int64_t i = ThreadIndex(); job.exported != nullptr && i < job.size; i += ThreadCount())
    job.exported[i] = job.gradient[i] * factor;
  if (!std::isfinite(norm) || !updates) return;
  for (int64_t at = kCount * ThreadIndex(); at < job.size; at += kCount * ThreadCount()) {
    const WeightLine line =
        job.lines != nullptr ? job.lines[at / WeightLine::kFloats] : WeightLine{.decays = true};
    Run gradients = RunAt<Run>(job.gradient, at);
    Run weights = RunAt<Run>(job.weights, at);
    Run target = target_rate > 0 ? RunAt<Run>(job.target, at) : Run{};
    OptimizerStep step = line.group == 0 ? first : job.update->groups[line.group];
    if (!line.decays) step = step.WithoutDecay();
#pragma unroll
    for (float& gradient : gradients.values) gradient *= factor;
    if (job.momentum) {
#pragma unroll
      for (int i = 0; line.muon && step.taken() && i < kCount; ++i)
        job.direction[at + i] =
            Muon::Momentum(*job.momentum, gradients.values[i], job.first_moment[at + i]);
      continue;
    }
    if (line.muon) gradients = RunAt<Run>(job.direction, at);
    if (step.taken())
      weights =
          Descend<kCount>(job, line.muon ? step.AlongDirection() : step, gradients, at, weights);
    if (target_rate == 0) continue;
#pragma unroll
    for (int i = 0; i < kCount; ++i)
      target.values[i] = ((1 - target_rate) * target.values[i]) + (target_rate * weights.values[i]);
    RunAt<Run>(job.target, at) = target;
  }
}

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_GRADIENT_STEP_H_
