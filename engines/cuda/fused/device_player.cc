#include "engines/cuda/fused/device_player.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "engines/cuda/fused/partition.h"
#include "engines/cuda/fused/region_source.h"
#include "engines/cuda/fused/schedule.h"
#include "gpu/cuda_error.h"

namespace hogpen::fused {

DevicePlayer::DevicePlayer(const DeviceBatchSpec& spec, const BatchMemory& memory,
                           NetworkSpec network, const ActingIteration* iteration, GpuWait wait)
    : arena_(network.set_up),
      environments_{memory.view(), spec.scales_actions,
                    arena_.Zeros<std::byte>(static_cast<int64_t>(spec.envs * spec.slot_bytes)),
                    StreamsOf(arena_, spec, Purpose::kEnvironment)},
      forms_(arena_),
      weights_(network.weights) {
  const RolloutView& batch = memory.view();
  const int columns = network.architecture->outputs();
  network.rows = spec.envs;
  std::string text = fmt::format("static_assert(sizeof(DeviceSlot) == {});\n{}", spec.slot_bytes,
                                 StepKernelText());
  whole_ = {environments_, memory.streams(), iteration};
  const bool whole = PlanWhole(spec, network, text);
  const bool values = !whole && !spec.plan.replay;
  if (values) text += LastValues::KernelsText();
  PlanSteps(network.architecture->input(), 1);
  kernels_.emplace(*spec.program, /*acts=*/!whole, text, spec.environment);
  if (whole) return;
  network.outputs = arena_.Zeros<float>(int64_t{network.rows} * columns);
  network_ = std::make_unique<Network>(network);
  acting_ = {.batch = batch,
             .streams = memory.streams(),
             .count = spec.envs,
             .iteration = iteration,
             .outputs = network.outputs,
             .columns = columns,
             .scratch = arena_.Zeros<float>(spec.envs * kernels_->scratch)};
  if (!values) return;
  last_values_.emplace(*network_, *kernels_, acting_, 0, wait, arena_.stream());
  environments_.truncations = last_values_->truncations();
}

void DevicePlayer::PlanSteps(const InputSpec& input, int agents) {
  constexpr int64_t kLeastStaged = 128;
  constexpr int64_t kInBlock = 16 << 10;
  // An odd number of words spreads the threads over the banks.
  const int64_t bytes = input.flag_offset() | 4;
  const bool staged =
      agents == 1 && bytes > kLeastStaged && bytes < gpu::CurrentLimits().shared_bytes / 2;
  environments_.staged_bytes = staged ? static_cast<int>(bytes) : 0;
  environments_.in_block =
      staged ? static_cast<int>(std::clamp<int64_t>(kInBlock / bytes, 1, kWarp)) : kWarp;
}

bool DevicePlayer::PlanWhole(const DeviceBatchSpec& spec, const NetworkSpec& network,
                             std::string& text) {
  // A larger environment, or the formulas of more outputs, would not fit a thread's stack.
  constexpr size_t kLargestSlot = 4096;
  constexpr int kMostOutputs = 128;
  const InputSpec& input = network.architecture->input();
  if (spec.slot_bytes > kLargestSlot || input.state > 0 ||
      (network.architecture->outputs() > kMostOutputs && spec.program->policy.continuous > 0))
    return false;
  // A row of observations is padded to an odd number of values.
  const int64_t row_bytes = input.row_bytes() + 4;
  const gpu::GpuLimits limits = gpu::CurrentLimits();
  const Schedule schedule(network, arena_, forms_);
  const std::optional<Region> region =
      WholeRegion(schedule.jobs(), schedule.outputs(), spec.envs, row_bytes, limits);
  if (!region) return false;
  const RegionSource source = ModelSourceOf(*region, schedule.outputs(), {arena_, spec.envs});
  whole_.pass.rows.count = spec.envs;
  std::ranges::copy(source.pointers, whole_.pass.pointers.begin());
  whole_shape_ = {
      .across = gpu::Blocks(spec.envs, region->block_rows),
      .shared_bytes = static_cast<size_t>(region->shared_bytes + (region->block_rows * row_bytes))};
  const bool crowded = whole_shape_.across > limits.processors && spec.slot_bytes <= 128;
  text += source.text + KernelText("play", "WholeRollout", "PlayWhole<DeviceSlot, Model, Formulas>",
                                   crowded ? 2 : 1);
  return true;
}

void DevicePlayer::Start() {
  if (last_values_) last_values_->Capture();
  Step(EnvironmentStep::kStart, arena_.stream());
  gpu::Check(cudaStreamSynchronize(arena_.stream()), "start the environments on the GPU");
}

void DevicePlayer::Step(int step, cudaStream_t stream) const {
  EnvironmentStep job = environments_;
  job.step = step;
  gpu::LaunchKernel(kernels_->library->Find("hogpen_step"),
                    {.across = gpu::Blocks(job.batch.envs, job.in_block),
                     .threads = job.staged_bytes > 0 ? kThreads : kWarp,
                     .shared_bytes = static_cast<size_t>(job.in_block) * job.staged_bytes},
                    &job, sizeof(job), stream);
}

void DevicePlayer::Play(cudaStream_t stream) const {
  if (network_ == nullptr) {
    forms_.Refresh(weights_, stream);
    return gpu::LaunchKernel(kernels_->library->Find("hogpen_play"), whole_shape_, &whole_,
                             sizeof(whole_), stream);
  }
  const RolloutView& batch = environments_.batch;
  network_->Refresh(stream);
  for (Acting acting = acting_; acting.step < batch.steps; ++acting.step) {
    const RowList rows = RowList::Run(batch.Row(acting.step, 0), batch.envs, batch.row_bytes);
    network_->Predict({&rows, 1}, stream);
    kernels_->Act(acting, stream);
    Step(acting.step, stream);
  }
}

}  // namespace hogpen::fused
