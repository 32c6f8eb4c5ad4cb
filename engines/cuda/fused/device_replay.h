// A copy of the host's replay on the device, which kernels then write.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_DEVICE_REPLAY_H_
#define HOGPEN_ENGINES_CUDA_FUSED_DEVICE_REPLAY_H_

#include <cuda_runtime_api.h>

#include "engines/replay/replay.h"
#include "gpu/device_arena.h"

namespace hogpen::fused {

class DeviceReplay {
 public:
  // `host` outlives it.
  DeviceReplay(const Replay& host, cudaStream_t set_up);

  const ReplayView& view() const { return view_; }

  // Gives the host's replay the entries that it lacks, for saving. Only `stream` may be writing
  // any.
  void Mirror(cudaStream_t stream) const;

 private:
  const Replay& host_;
  gpu::DeviceArena arena_;
  ReplayView view_;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_DEVICE_REPLAY_H_
