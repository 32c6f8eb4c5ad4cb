// A copy of the host's replay on the device, which kernels then write.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_DEVICE_REPLAY_H_
#define HOGPEN_ENGINES_CUDA_FUSED_DEVICE_REPLAY_H_

#include <cuda_runtime_api.h>

#include <cstdint>
#include <future>
#include <span>

#include "engines/replay/replay.h"
#include "gpu/device_arena.h"

namespace hogpen::fused {

class DeviceReplay {
 public:
  // `host` outlives it.
  DeviceReplay(const Replay& host, int gpu, cudaStream_t set_up);

  const ReplayView& view() const { return view_; }

  // Starts to give the host's replay the entries that it lacks, for saving. Only `stream` may be
  // writing any now. Later steps go on beside the copying, if `policy` gives it a thread.
  void StartMirror(cudaStream_t stream, std::launch policy);
  // Announces so many more steps of each lane, and waits if they could overwrite what it has yet to
  // copy.
  void MakeRoom(int64_t steps);
  void FinishMirror();

 private:
  void Mirror(std::span<const int64_t> newests) const;

  const Replay& host_;
  int gpu_;
  gpu::DeviceArena arena_;
  ReplayView view_;
  int64_t room_ = 0;  // Entries that each lane can take before the mirror must be finished.
  std::future<void> mirror_;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_DEVICE_REPLAY_H_
