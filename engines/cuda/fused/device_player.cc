#include "engines/cuda/fused/device_player.h"

#include <fmt/format.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "engines/cuda/fused/dense_plan.h"
#include "engines/cuda/fused/layered_network.h"
#include "gpu/cuda_error.h"

namespace hogpen::fused {

DevicePlayer::DevicePlayer(const DeviceBatchSpec& spec, const BatchMemory& memory,
                           NetworkSpec network, const ActingIteration* iteration)
    : arena_(network.set_up),
      environments_{memory.view(), spec.scales_actions,
                    arena_.Zeros<std::byte>(static_cast<int64_t>(spec.envs * spec.slot_bytes)),
                    StreamsOf(arena_, spec, Purpose::kEnvironment)},
      forms_(arena_),
      weights_(network.weights),
      values_(!spec.plan.replay) {
  // A larger environment, or the formulas of more outputs, would not fit a thread's stack.
  constexpr size_t kLargestDenseSlot = 4096;
  constexpr int kMostDenseOutputs = 128;
  const RolloutView& batch = memory.view();
  const int columns = network.architecture->outputs();
  network.rows = spec.envs;
  // A row of observations is padded to an odd number of values.
  const std::optional<DensePlan> plan =
      spec.slot_bytes <= kLargestDenseSlot &&
              (columns <= kMostDenseOutputs || spec.program->policy.continuous == 0)
          ? DensePlan::For(network, batch.row_bytes + 4)
          : std::nullopt;
  std::string text = fmt::format("static_assert(sizeof(DeviceSlot) == {});\n{}", spec.slot_bytes,
                                 StepKernelText());
  if (plan) {
    const bool crowded =
        plan->Shape().across > gpu::CurrentLimits().processors && spec.slot_bytes <= 128;
    text += plan->Source() + KernelText("play", "DenseRollout",
                                        "PlayDense<DeviceSlot, Model, Formulas>", crowded ? 2 : 1);
  }
  kernels_.emplace(*spec.program, /*acts=*/!plan, text, spec.environment);
  Step(EnvironmentStep::kStart, network.set_up);
  gpu::Check(cudaStreamSynchronize(network.set_up), "start the environments on the GPU");
  if (plan) {
    dense_shape_ = plan->Shape();
    dense_ = {environments_, memory.streams(), iteration, plan->Bind(forms_)};
    return;
  }
  network.rows *= values_ ? 2 : 1;
  network.outputs = arena_.Zeros<float>(int64_t{network.rows} * columns);
  network_ = MakeLayeredNetwork(network);
  acting_ = {.batch = batch,
             .streams = memory.streams(),
             .count = spec.envs,
             .iteration = iteration,
             .outputs = network.outputs,
             .columns = columns,
             .scratch = arena_.Zeros<float>(spec.envs * kernels_->scratch)};
}

void DevicePlayer::Step(int step, cudaStream_t stream) const {
  EnvironmentStep job = environments_;
  job.step = step;
  gpu::LaunchKernel(kernels_->library->Find("hogpen_step"),
                    {.across = gpu::Blocks(job.batch.envs, kWarp), .threads = kWarp}, &job,
                    sizeof(job), stream);
}

void DevicePlayer::Play(cudaStream_t stream) const {
  if (network_ == nullptr) {
    forms_.Refresh(weights_, stream);
    return gpu::LaunchKernel(kernels_->library->Find("hogpen_play"), dense_shape_, &dense_,
                             sizeof(dense_), stream);
  }
  const RolloutView& batch = environments_.batch;
  const int parts = values_ ? 2 : 1;
  network_->Refresh(stream);
  for (Acting acting = acting_; acting.step < batch.steps + (values_ ? 1 : 0); ++acting.step) {
    const RowList rows{.count = parts * batch.envs,
                       .row_bytes = batch.row_bytes,
                       .part_count = parts,
                       .parts = {{{batch.Row(acting.step, 0), 0}, {batch.LastRow(0), batch.envs}}}};
    network_->Predict({&rows, 1}, stream);
    kernels_->Act(acting, stream);
    if (acting.step < batch.steps) Step(acting.step, stream);
  }
}

}  // namespace hogpen::fused
