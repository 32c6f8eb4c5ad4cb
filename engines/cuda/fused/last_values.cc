#include "engines/cuda/fused/last_values.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "gpu/launch.h"

namespace hogpen::fused {

std::string LastValues::KernelsText() {
  return KernelText("truncated", "TruncatedValues", "ValueTruncations<Formulas>");
}

LastValues::LastValues(const Network& network, const ActingKernels& kernels, const Acting& acting,
                       int64_t mask_bytes, GpuWait wait, cudaStream_t set_up)
    : arena_(set_up),
      network_(network),
      kernels_(kernels),
      acting_(acting),
      count_(sizeof(int32_t)),
      counted_(wait) {
  const RolloutView& batch = acting.batch;
  const int64_t most = batch.Index(batch.steps, 0);
  acting_.step = batch.steps;
  values_ = {.all = {arena_.Zeros<int32_t>(), arena_.Zeros<std::byte>(most * batch.row_bytes),
                     arena_.Zeros<uint8_t>(most * mask_bytes), arena_.Zeros<int32_t>(most)},
             .outputs = acting.outputs,
             .columns = acting.columns,
             .scratch = acting.scratch,
             .next_values = batch.floats(RolloutColumns::kNextValue)};
}

void LastValues::Capture() {
  states_.emplace(arena_.stream(), [this, zero = arena_.Zeros<int32_t>()](cudaStream_t stream) {
    Predict(acting_.batch.Row(acting_.step, 0), stream);
    kernels_.Act(acting_, stream);
    gpu::StartCopy(values_.all.count, zero, sizeof(int32_t), stream);
  });
}

void LastValues::Start(cudaStream_t stream) {
  const RolloutView& batch = acting_.batch;
  gpu::StartCopy(count_.data(), values_.all.count, sizeof(int32_t), stream);
  counted_.Record(stream);
  states_->Launch(stream);
  counted_.Wait();
  const int count = *count_.data<int32_t>();
  for (TruncatedValues job = values_; job.first < count; job.first += batch.envs) {
    job.count = std::min(batch.envs, count - job.first);
    Predict(job.all.rows + (job.first * batch.row_bytes), stream);
    gpu::LaunchKernel(kernels_.library->Find("hogpen_truncated"),
                      {.across = gpu::Blocks(job.count, kWarp), .threads = kWarp}, &job,
                      sizeof(job), stream);
  }
}

void LastValues::Predict(const std::byte* first, cudaStream_t stream) const {
  const RowList rows = RowList::Run(first, acting_.batch.envs, acting_.batch.row_bytes);
  network_.Predict({&rows, 1}, stream);
}

}  // namespace hogpen::fused
