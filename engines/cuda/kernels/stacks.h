// Stacks of frames that stay on the device, so that only the newest crosses the bus.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_STACKS_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_STACKS_H_

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace hogpen::fused {

struct StackFormat {
  int depth = 1;
  int64_t frame_bytes = 0;
  int64_t row_bytes = 0;  // A frame, its episode-start flag, and padding to a multiple of 16.
};

struct FramePush {
  const std::byte* rows = nullptr;
  StackFormat format;
  std::byte* stacks = nullptr;
};

// Pushes each of `count` rows onto its stack.
void PushFrames(const FramePush& push, int count, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_STACKS_H_
