#include "engines/cuda/fused/device_player.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engines/cuda/fused/partition.h"
#include "engines/cuda/fused/region_source.h"
#include "engines/cuda/fused/schedule.h"
#include "gpu/cuda_error.h"

namespace hogpen::fused {

namespace {

const std::byte* Uploaded(gpu::DeviceArena& arena, std::span<const std::byte> bytes) {
  if (bytes.empty()) return nullptr;
  auto* const copy = arena.Zeros<std::byte>(std::ssize(bytes));
  gpu::CopyAndWait(copy, bytes.data(), bytes.size(), arena.stream());
  return copy;
}

EnvironmentStep EnvironmentsOf(gpu::DeviceArena& arena, const DeviceBatchSpec& spec,
                               const RolloutView& batch) {
  const DeviceEnvironment& each = *spec.environment;
  const int64_t count = spec.envs / each.agents;
  // The fault follows them, so that one copy takes both.
  auto* const sums = arena.Zeros<InfoFigures>(each.figures + 1);
  return {.batch = batch,
          .count = static_cast<int>(count),
          .slots = arena.Zeros<std::byte>(count * each.slot_bytes),
          .scratch = arena.Zeros<std::byte>(count * each.scratch_bytes),
          .scratch_bytes = each.scratch_bytes,
          .constants = Uploaded(arena, each.constants),
          .masks = arena.Zeros<uint8_t>(2 * each.mask_bytes * spec.envs),
          .figures = arena.Zeros<InfoFigures>(count * each.figures),
          .sums = sums,
          .fault = reinterpret_cast<int32_t*>(sums + each.figures),
          .starts = arena.Zeros<Random>(count),
          .first_state = Uploaded(arena, each.first_state),
          .first_state_bytes = std::ssize(each.first_state)};
}

}  // namespace

DevicePlayer::DevicePlayer(const DeviceBatchSpec& spec, const BatchMemory& memory,
                           NetworkSpec network, const ActingIteration* iteration, GpuWait wait)
    : arena_(network.set_up),
      figures_(spec.environment->figures),
      slot_bytes_(spec.environment->slot_bytes),
      environments_(EnvironmentsOf(arena_, spec, memory.view())),
      forms_(arena_),
      weights_(network.weights) {
  const RolloutView& batch = memory.view();
  const int columns = network.architecture->outputs();
  network.rows = spec.envs;
  const bool reports = figures_ > 0 || spec.environment->may_fault;
  for (int i = 0; reports && i < DeviceBatch::kMostInFlight; ++i)
    reports_.emplace_back(report_bytes());
  std::string text = StartKernelText();
  if (figures_ > 0) text += KernelText("sum", "EnvironmentStep", "SumFigures");
  whole_ = {environments_, memory.streams(), iteration};
  const bool whole = PlanWhole(spec, network, text);
  if (!whole) text += StepKernelText();
  const bool values = !whole && !spec.program->value.results().empty();
  if (values) text += LastValues::KernelsText();
  PlanSteps(network.architecture->input(), spec.environment->agents);
  kernels_.emplace(*spec.program, /*acts=*/!whole, text, &spec.environment->source);
  if (whole) return;
  network.outputs = arena_.Zeros<float>(int64_t{network.rows} * columns);
  network_ = std::make_unique<Network>(network);
  acting_ = {.batch = batch,
             .streams = memory.streams(),
             .count = spec.envs,
             .iteration = iteration,
             .outputs = network.outputs,
             .columns = columns,
             .masks = environments_.masks,
             .scratch = arena_.Zeros<float>(spec.envs * kernels_->scratch)};
  if (!values) return;
  last_values_.emplace(*network_, *kernels_, acting_, spec.environment->mask_bytes, wait,
                       arena_.stream());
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
  constexpr int64_t kLargestSlot = 4096;
  constexpr int kMostOutputs = 128;
  const InputSpec& input = network.architecture->input();
  const int64_t slot_bytes = spec.environment->slot_bytes + spec.environment->mask_bytes;
  if (slot_bytes > kLargestSlot || spec.environment->agents > 1 || input.state > 0 ||
      (network.architecture->outputs() > kMostOutputs && spec.program->policy.continuous > 0))
    return false;
  // A row of observations is padded to an odd number of values.
  const int64_t row_bytes = input.row_bytes() + 4;
  const gpu::GpuLimits limits = gpu::CurrentLimits();
  const Schedule schedule(network, arena_, forms_);
  const std::optional<Region> region =
      WholeRegion(schedule.jobs(), schedule.outputs(), spec.envs, row_bytes, limits);
  if (!region) return false;
  const KernelPart source = ModelSourceOf(*region, schedule.outputs(), {arena_, spec.envs});
  whole_.pass.rows.count = spec.envs;
  std::ranges::copy(source.pointers, whole_.pass.pointers.begin());
  whole_shape_ = {
      .across = gpu::Blocks(spec.envs, region->block_rows),
      .shared_bytes = static_cast<size_t>(region->shared_bytes + (region->block_rows * row_bytes))};
  const bool crowded =
      (limits.in_gang || whole_shape_.across > limits.processors) && slot_bytes <= 128;
  text += source.text + KernelText("play", "WholeRollout", "PlayWhole<DeviceSlot, Model, Formulas>",
                                   crowded ? 2 : 1);
  return true;
}

void DevicePlayer::Prepare() {
  kernels_->library->Find("hogpen_start");
  if (last_values_) last_values_->Capture();
}

void DevicePlayer::Start(StreamKey key, cudaStream_t stream) const {
  const EnvironmentStep& job = environments_;
  const RolloutView& batch = job.batch;
  const auto clear = [&](void* memory, int64_t bytes) {
    gpu::Check(cudaMemsetAsync(memory, 0, bytes, stream), "clear the environments on the GPU");
  };
  clear(job.slots, job.count * slot_bytes_);
  clear(job.scratch, job.count * job.scratch_bytes);
  clear(job.fault, sizeof(*job.fault));
  clear(batch.Row(0, 0), batch.envs * batch.row_bytes);
  const std::vector<Random> starts = StreamsFrom(key, job.count);
  gpu::CopyAndWait(job.starts, starts.data(), sizeof(Random) * starts.size(), stream);
  gpu::LaunchKernel(kernels_->library->Find("hogpen_start"),
                    {.across = gpu::Blocks(job.count, kWarp), .threads = kWarp}, &job, sizeof(job),
                    stream);
  if (network_ == nullptr)
    gpu::StartCopy(batch.Row(batch.steps, 0), batch.Row(0, 0), batch.envs * batch.row_bytes,
                   stream);
  gpu::Check(cudaStreamSynchronize(stream), "start the environments on the GPU");
}

void DevicePlayer::Step(int step, cudaStream_t stream) const {
  EnvironmentStep job = environments_;
  job.step = step;
  gpu::LaunchKernel(kernels_->library->Find("hogpen_step"),
                    {.across = gpu::Blocks(job.count, job.in_block),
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

size_t DevicePlayer::report_bytes() const { return sizeof(InfoFigures) * (figures_ + 1); }

void DevicePlayer::StartReport(int64_t iteration, cudaStream_t stream) const {
  if (reports_.empty()) return;
  if (figures_ > 0) {
    gpu::LaunchKernel(kernels_->library->Find("hogpen_sum"), {.across = figures_}, &environments_,
                      sizeof(environments_), stream);
  }
  gpu::StartCopy(reports_[iteration % reports_.size()].data(), environments_.sums, report_bytes(),
                 stream);
}

void DevicePlayer::Report(int64_t iteration, BatchReport& report) const {
  if (reports_.empty()) return;
  const auto* const sums = reports_[iteration % reports_.size()].data<InfoFigures>();
  report.info.assign(sums, sums + figures_);
  report.fault = *reinterpret_cast<const int32_t*>(sums + figures_);
}

}  // namespace hogpen::fused
