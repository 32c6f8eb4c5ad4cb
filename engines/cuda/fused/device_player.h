// Plays a turn in environments that are on the GPU.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_DEVICE_PLAYER_H_
#define HOGPEN_ENGINES_CUDA_FUSED_DEVICE_PLAYER_H_

#include <cuda_runtime_api.h>

#include <memory>

#include "engines/cuda/fused/batch_memory.h"
#include "engines/cuda/kernels/acting.h"
#include "engines/cuda/kernels/environment_layout.h"
#include "gpu/compiling/kernel_library.h"
#include "gpu/launch.h"

namespace hogpen::fused {

class DevicePlayer {
 public:
  // Starts the environments. `network` has all but its rows and its outputs.
  DevicePlayer(const DeviceBatchSpec& spec, const BatchMemory& memory, NetworkSpec network,
               const ActingTurn* turn);

  // Starts all of a turn's steps: one kernel if the network is dense, and else a few for each step.
  void Play(cudaStream_t stream) const;
  // Whether the next turn starts from the batch's first observations.
  bool needs_carry() const { return network_ != nullptr; }

 private:
  void Step(int step, cudaStream_t stream) const;

  gpu::DeviceArena arena_;
  std::unique_ptr<gpu::KernelLibrary> library_;
  EnvironmentStep environments_;

  WeightForms forms_;
  const float* weights_;
  gpu::LaunchShape dense_shape_;
  DenseRollout dense_;

  std::unique_ptr<Network> network_;  // Null if it is dense.
  Acting acting_;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_DEVICE_PLAYER_H_
