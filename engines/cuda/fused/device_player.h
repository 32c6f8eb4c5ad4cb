// Plays a rollout in environments that are on the GPU.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_DEVICE_PLAYER_H_
#define HOGPEN_ENGINES_CUDA_FUSED_DEVICE_PLAYER_H_

#include <cuda_runtime_api.h>

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "engines/cuda/fused/batch_memory.h"
#include "engines/cuda/fused/generated_kernels.h"
#include "engines/cuda/fused/last_values.h"
#include "engines/cuda/fused/network.h"
#include "gpu/compiling/kernel_library.h"
#include "gpu/cuda_memory.h"
#include "gpu/launch.h"

namespace hogpen::fused {

class DevicePlayer {
 public:
  // `network` has all but its rows and its outputs.
  DevicePlayer(const DeviceBatchSpec& spec, const BatchMemory& memory, NetworkSpec network,
               const ActingIteration* iteration, GpuWait wait);

  // Blocks until the kernels are compiled. Call it once, before the rest.
  void Prepare();
  // Makes the environments anew, the first with `key` and the others with those after it. It
  // blocks.
  void Start(StreamKey key, cudaStream_t stream) const;
  // Starts all of a rollout's steps: one kernel if PlanWhole allows, and else a few for each step.
  void Play(cudaStream_t stream) const;
  // After that, and not in a capture: starts on the values that are left. It may block.
  void FinishPlaying(cudaStream_t stream) {
    if (last_values_) last_values_->Start(stream);
  }
  // Whether the next rollout starts from the batch's first observations.
  bool needs_carry() const { return network_ != nullptr; }
  uint8_t* masks() const { return environments_.masks; }  // As in Acting.

  // After Play, for the iteration of that number: starts to bring its info and faults to the host.
  void StartReport(int64_t iteration, cudaStream_t stream) const;
  // Once that is done.
  void Report(int64_t iteration, BatchReport& report) const;

 private:
  // False unless the network fits one region and has no state, and a thread can hold the
  // environment.
  bool PlanWhole(const DeviceBatchSpec& spec, const NetworkSpec& network, std::string& text);
  void PlanSteps(const InputSpec& input, int agents);
  void Step(int step, cudaStream_t stream) const;
  size_t report_bytes() const;

  gpu::DeviceArena arena_;
  std::optional<ActingKernels> kernels_;
  int figures_;
  int64_t slot_bytes_;
  EnvironmentStep environments_;
  std::deque<gpu::PinnedMemory> reports_;  // For each iteration in flight, unless there is nothing.

  WeightForms forms_;
  const float* weights_;
  gpu::LaunchShape whole_shape_;
  WholeRollout whole_;

  std::unique_ptr<Network> network_;  // Null if the rollout is one kernel.
  Acting acting_;
  std::optional<LastValues> last_values_;  // If the program has a state's value.
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_DEVICE_PLAYER_H_
