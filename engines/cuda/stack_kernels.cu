#include "engines/cuda/stack_kernels.h"
#include "gpu/cuda_error.h"

namespace hogpen {
namespace {

constexpr int kThreads = 128;

// A thread moves one word of each frame of a stack, so no two threads touch the same memory. The
// grid is (rows, words).
template <typename Word>
__global__ void PushKernel(const std::byte* rows, StackFormat format, std::byte* stacks) {
  const std::byte* const row = rows + (blockIdx.x * format.row_bytes);
  const int64_t words = format.frame_bytes / sizeof(Word);
  const int64_t word = (int64_t{blockIdx.y} * kThreads) + threadIdx.x;
  if (word >= words) return;
  const Word newest = reinterpret_cast<const Word*>(row)[word];
  const bool start = row[format.frame_bytes] != std::byte{0};

  Word* const stack = reinterpret_cast<Word*>(stacks) + (blockIdx.x * words * format.depth) + word;
  for (int frame = 0; frame < format.depth; ++frame) {
    stack[frame * words] = start || frame == format.depth - 1 ? newest : stack[(frame + 1) * words];
  }
}

template <typename Word>
void LaunchPush(const std::byte* rows, int count, const StackFormat& format, std::byte* stacks,
                cudaStream_t stream) {
  const int64_t words = format.frame_bytes / sizeof(Word);
  const dim3 grid(count, static_cast<unsigned>((words + kThreads - 1) / kThreads));
  PushKernel<Word><<<grid, kThreads, 0, stream>>>(rows, format, stacks);
}

}  // namespace

void PushFrames(const std::byte* rows, int count, const StackFormat& format, std::byte* stacks,
                cudaStream_t stream) {
  auto* launch = LaunchPush<uint8_t>;
  if (format.frame_bytes % sizeof(uint32_t) == 0) launch = LaunchPush<uint32_t>;
  if (format.frame_bytes % sizeof(uint4) == 0) launch = LaunchPush<uint4>;
  launch(rows, count, format, stacks, stream);
  gpu::Check(cudaGetLastError(), "launch the kernel that stacks frames");
}

}  // namespace hogpen
