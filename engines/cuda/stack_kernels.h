// The kernel that keeps stacks of frames on the device. The call only starts its work.
#ifndef HOGPEN_ENGINES_CUDA_STACK_KERNELS_H_
#define HOGPEN_ENGINES_CUDA_STACK_KERNELS_H_

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace hogpen {

struct StackFormat {
  int depth = 1;
  int64_t frame_bytes = 0;
  int64_t row_bytes = 0;  // A frame, its episode-start flag, and padding to a multiple of 16.
};

// Pushes each of `count` rows onto its stack.
void PushFrames(const std::byte* rows, int count, const StackFormat& format, std::byte* stacks,
                cudaStream_t stream);

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_CUDA_STACK_KERNELS_H_
