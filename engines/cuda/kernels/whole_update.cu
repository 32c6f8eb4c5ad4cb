#include "engines/cuda/kernels/gradient_step.h"
#include "engines/cuda/kernels/launch.h"
#include "engines/cuda/kernels/weight_jobs.h"
#include "engines/cuda/kernels/whole_update.h"

namespace hogpen::fused {
namespace {

// With more, the time goes to moving them, which more threads do sooner.
constexpr int64_t kMostWeights = 1 << 15;

struct WholeJob {
  CollectJobs collect;
  GradientStep step;
  CopyJobs copy;
};

__device__ __forceinline__ void WholeKernel(const WholeJob& job) {
  const GradientStep& step = job.step;
  Prefetch(step.update);
  for (int64_t at = 16 * threadIdx.x; at < step.size; at += 16 * kMostThreads) {
    for (const float* const floats : {step.weights, step.first_moment, step.second_moment}) {
      if (floats != nullptr) Prefetch(floats + at);
    }
  }
  CollectKernel(job.collect);
  __syncthreads();
  StepKernel<4>(step);
  __syncthreads();
  CopyKernel(job.copy);
}

}  // namespace

bool WholeUpdate::Suits(int64_t weights) const {
  const gpu::GpuLimits limits = gpu::CurrentLimits();
  WholeUpdate left = *this;
  const WholeJob job{{left.parts, {}}, {}, {left.copies, nullptr}};
  return limits.in_gang && limits.processors == 1 && weights <= kMostWeights &&
         left.parts.empty() && left.copies.empty();
}

void WholeUpdate::Start(const Collection& collection, GradientStep step,
                        cudaStream_t stream) const {
  step.square_count = 1;
  WholeUpdate left = *this;
  const WholeJob job{{left.parts, collection}, step, {left.copies, step.weights}};
  // The job is too large for a kernel's own argument.
  gpu::LaunchKernel(
      reinterpret_cast<const void*>(GangKernel<WholeJob, WholeKernel, kMostThreads, 2>),
      {.threads = kMostThreads}, &job, sizeof(job), stream);
}

}  // namespace hogpen::fused
