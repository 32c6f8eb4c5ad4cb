#include "engines/cuda/kernels/launch.h"
#include "engines/cuda/kernels/stacks.h"
#include "engines/cuda/kernels/values.h"

namespace hogpen::fused {
namespace {

// A thread moves one word of each frame of a stack, so no two threads touch the same memory. The
// grid is (rows, words).
template <typename Word>
__device__ __forceinline__ void PushKernel(const FramePush& push) {
  const StackFormat& format = push.format;
  const std::byte* const row = push.rows + (blockIdx.x * format.row_bytes);
  const int64_t words = format.frame_bytes / sizeof(Word);
  const int64_t word = (int64_t{blockIdx.y} * blockDim.x) + threadIdx.x;
  if (word >= words) return;
  const Word newest = reinterpret_cast<const Word*>(row)[word];
  const bool start = row[format.frame_bytes] != std::byte{0};

  Word* const stack =
      reinterpret_cast<Word*>(push.stacks) + (blockIdx.x * words * format.depth) + word;
  for (int frame = 0; frame < format.depth; ++frame) {
    stack[frame * words] = start || frame == format.depth - 1 ? newest : stack[(frame + 1) * words];
  }
}

template <typename Word>
void Start(const FramePush& push, int count, cudaStream_t stream) {
  constexpr int kPushThreads = 128;
  Launch<PushKernel<Word>>(
      {.across = count,
       .down = gpu::Blocks(push.format.frame_bytes, sizeof(Word) * kPushThreads),
       .threads = kPushThreads},
      push, stream);
}

}  // namespace

void PushFrames(const FramePush& push, int count, cudaStream_t stream) {
  if (push.format.frame_bytes % sizeof(Chunk) == 0) return Start<Chunk>(push, count, stream);
  push.format.frame_bytes % 4 == 0 ? Start<uint32_t>(push, count, stream)
                                   : Start<uint8_t>(push, count, stream);
}

}  // namespace hogpen::fused
