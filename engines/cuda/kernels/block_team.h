// A block of threads, or one thread, as a team of engines/team.h.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_BLOCK_TEAM_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_BLOCK_TEAM_H_

#include <cstdint>

#include "engines/cuda/kernels/values.h"

namespace hogpen::fused {

template <bool kBlock>
struct DeviceTeam {
  __device__ static int member() { return kBlock ? static_cast<int>(threadIdx.x) : 0; }
  __device__ static int size() { return kBlock ? static_cast<int>(blockDim.x) : 1; }
  __device__ static void Sync() {
    if (kBlock) __syncthreads();
  }

  // Calls `each` with the words of two arrays, which are as long as their alignment allows.
  template <typename Each>
  __device__ static void ForEachWord(void* a, const void* b, int64_t bytes, const Each& each) {
    const auto over = [&](auto* first) {
      const auto* const second = static_cast<decltype(first)>(const_cast<void*>(b));
#pragma unroll 4
      for (int64_t i = member(); i < bytes / int64_t{sizeof(*first)}; i += size())
        each(first[i], second[i]);
    };
    const bool aligned =
        (reinterpret_cast<uintptr_t>(a) | reinterpret_cast<uintptr_t>(b) | bytes) % 4 == 0;
    aligned ? over(static_cast<uint32_t*>(a)) : over(static_cast<uint8_t*>(a));
  }

  __device__ static void Copy(void* to, const void* from, int64_t bytes) {
    ForEachWord(to, from, bytes, [](auto& place, auto word) { place = word; });
  }
};

using LoneThread = DeviceTeam<false>;

struct BlockTeam : DeviceTeam<true> {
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
