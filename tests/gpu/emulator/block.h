// Runs a kernel's blocks one after the other on the calling thread, with a fiber for each GPU
// thread.
//
// A warp runs ahead of the others until it has to wait, a copy into shared memory happens only when
// it is awaited, and that memory starts as NaNs. So a missing barrier or wait shows as a wrong
// result.
#ifndef HOGPEN_TESTS_GPU_EMULATOR_BLOCK_H_
#define HOGPEN_TESTS_GPU_EMULATOR_BLOCK_H_

#include <array>
#include <cstddef>
#include <cstdint>

namespace hogpen::emulator {

struct Index {
  unsigned x = 0;
  unsigned y = 0;
  unsigned z = 0;
};

struct Place {
  Index thread;
  Index block;
  Index threads;
  Index blocks;
  std::byte* shared = nullptr;
};

using Kernel = void (*)(const void* argument);
void RunKernel(Kernel kernel, const void* argument, Index blocks, unsigned threads,
               size_t shared_bytes);

// The rest is for a kernel to call.
const Place& Here();
// Waits for the block's threads that have not returned. True if any of them says so.
bool MeetBlock(bool any);
// Waits for all of the warp, and returns what each lane brought.
const std::array<uint64_t, 32>& MeetWarp(uint64_t value);

void LoadMatrices(uint32_t* to, const void* row, bool transposed);
void Multiply(float* sums, const uint32_t* a, uint32_t b0, uint32_t b1, bool bfloat16);
// `from` is null for zeros, and `to` too to end a group.
void QueueChunk(void* to, const void* from);
void AwaitChunkGroups(int later);

}  // namespace hogpen::emulator

#endif  // HOGPEN_TESTS_GPU_EMULATOR_BLOCK_H_
