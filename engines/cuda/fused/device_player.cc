#include "engines/cuda/fused/device_player.h"

#include <fmt/format.h>

#include "common/error.h"
#include "engines/cuda/fused/dense_plan.h"
#include "engines/cuda/fused/generated_kernels.h"
#include "engines/cuda/fused/layered_network.h"
#include "gpu/cuda_error.h"

namespace hogpen::fused {
namespace {

// A larger environment would not fit a thread's stack.
constexpr size_t kLargestDenseSlot = 4096;

}  // namespace

DevicePlayer::DevicePlayer(const DeviceBatchSpec& spec, const BatchMemory& memory,
                           NetworkSpec network, const ActingTurn* turn)
    : arena_(network.set_up),
      environments_{memory.view(),
                    arena_.Zeros<std::byte>(static_cast<int64_t>(spec.envs * spec.slot_bytes)),
                    StreamsOf(arena_, spec, Purpose::kEnvironment)},
      forms_(arena_),
      weights_(network.weights) {
  const BatchView& batch = memory.view();
  network.rows = spec.envs;
  // A row of observations is padded to an odd number of values.
  const std::optional<DensePlan> plan = spec.slot_bytes <= kLargestDenseSlot
                                            ? DensePlan::For(network, batch.row_bytes + 4)
                                            : std::nullopt;
  std::string text = fmt::format("static_assert(sizeof(DeviceSlot) == {});\n{}", spec.slot_bytes,
                                 StepKernelText());
  if (plan)
    text +=
        plan->Source(spec.policy) +
        KernelText("play", "DenseRollout", "PlayDense<DeviceSlot, Model>",
                   plan->Shape().across > gpu::CurrentLimits().processors && spec.slot_bytes <= 128
                       ? 2
                       : 1);
  library_ = gpu::KernelLibrary::Load(WithKernelHeaders(text, spec.environment));
  if (library_ == nullptr)
    throw RunError("the environments cannot step on a GPU without NVRTC; use learn.env_device=cpu");
  Step(EnvironmentStep::kStart, network.set_up);
  gpu::Check(cudaStreamSynchronize(network.set_up), "start the environments on the GPU");
  if (plan) {
    dense_shape_ = plan->Shape();
    dense_ = {batch, environments_.slots, turn, plan->Bind(forms_)};
    return;
  }
  network.rows *= 2;
  network.outputs = arena_.Zeros<float>(int64_t{network.rows} * network.architecture->outputs());
  network_ = MakeLayeredNetwork(network);
  acting_ = {.batch = batch,
             .policy = spec.policy,
             .count = spec.envs,
             .turn = turn,
             .outputs = network.outputs,
             .columns = network.architecture->outputs(),
             .scratch = arena_.Zeros<float>(int64_t{spec.envs} * spec.policy.logits)};
}

void DevicePlayer::Step(int step, cudaStream_t stream) const {
  EnvironmentStep job = environments_;
  job.step = step;
  gpu::LaunchKernel(library_->Find("hogpen_step"),
                    {.across = gpu::Blocks(job.batch.envs, kWarp), .threads = kWarp}, &job,
                    sizeof(job), stream);
}

void DevicePlayer::Play(cudaStream_t stream) const {
  if (network_ == nullptr) {
    forms_.Refresh(weights_, stream);
    return gpu::LaunchKernel(library_->Find("hogpen_play"), dense_shape_, &dense_, sizeof(dense_),
                             stream);
  }
  const BatchView& batch = environments_.batch;
  network_->Refresh(stream);
  for (Acting acting = acting_; acting.step <= batch.steps; ++acting.step) {
    const RowList rows{.count = 2 * batch.envs,
                       .row_bytes = batch.row_bytes,
                       .part_count = 2,
                       .parts = {{{batch.Row(acting.step, 0), 0}, {batch.LastRow(0), batch.envs}}}};
    network_->Predict({&rows, 1}, stream);
    Act(acting, stream);
    if (acting.step < batch.steps) Step(acting.step, stream);
  }
}

}  // namespace hogpen::fused
