// A block of threads, a warp or one thread, as a team of engines/team.h.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_BLOCK_TEAM_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_BLOCK_TEAM_H_

#include <cstdint>

#include "engines/cuda/kernels/values.h"

namespace hogpen::fused {

// A size of 0 is that of the block.
template <int kSize>
struct DeviceTeam {
  __device__ static int size() { return kSize == 0 ? static_cast<int>(blockDim.x) : kSize; }
  __device__ static int member() {
    return static_cast<int>(kSize == 0 ? threadIdx.x : threadIdx.x % size());
  }
  __device__ static void Sync() {
    if (kSize == 0) __syncthreads();
    if (kSize == kWarp) __syncwarp();
  }

  // Calls `each` with the words of two arrays, which are as long as their alignment allows.
  template <typename Each>
  __device__ static void ForEachWord(void* a, const void* b, int64_t bytes, const Each& each) {
    const auto bits = reinterpret_cast<uintptr_t>(a) | reinterpret_cast<uintptr_t>(b) | bytes;
    if (bits % 8 == 0) return ForEach<uint64_t>(a, b, bytes, each);
    bits % 4 == 0 ? ForEach<uint32_t>(a, b, bytes, each) : ForEach<uint8_t>(a, b, bytes, each);
  }

  __device__ static void Copy(void* to, const void* from, int64_t bytes) {
    ForEachWord(to, from, bytes, [](auto& place, auto word) { place = word; });
  }

 private:
  // It loads several words at a time, since the compiler moves no load before a store.
  template <typename Word, typename Each>
  __device__ static void ForEach(void* a, const void* b, int64_t bytes, const Each& each) {
    constexpr int kAtOnce = 4;
    const int64_t count = bytes / int64_t{sizeof(Word)};
#pragma unroll 1
    for (int64_t first = member(); first < count; first += kAtOnce * size()) {
      Word words[kAtOnce] = {};
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if (const int64_t at = first + (i * size()); at < count)
          words[i] = static_cast<const Word*>(b)[at];
      }
#pragma unroll
      for (int i = 0; i < kAtOnce; ++i) {
        if (const int64_t at = first + (i * size()); at < count)
          each(static_cast<Word*>(a)[at], words[i]);
      }
    }
  }
};

using LoneThread = DeviceTeam<1>;
using WarpTeam = DeviceTeam<kWarp>;

struct BlockTeam : DeviceTeam<0> {
  // For work on rows of this size.
  static int ThreadsFor(int64_t row_bytes) { return row_bytes > 1024 ? kThreads : kWarp; }

  __device__ static bool Same(const void* a, const void* b, int64_t bytes) {
    bool differs = false;
    ForEachWord(const_cast<void*>(a), b, bytes, [&](auto x, auto y) { differs |= x != y; });
    return __syncthreads_or(differs) == 0;
  }
  __device__ static void Raise(double& place, double value) {
    atomicMax(reinterpret_cast<long long*>(&place), __double_as_longlong(value));
  }

  // No one else reads while a kernel writes, so these only keep the team in step.
  __device__ static void Void(int64_t& /*number*/) { Sync(); }
  __device__ static void Publish(int64_t& number, int64_t value) {
    Sync();
    if (member() == 0) number = value;
    Sync();
  }
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_BLOCK_TEAM_H_
