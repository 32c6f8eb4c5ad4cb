// Starts kernels on the current GPU. Each takes one struct, and has blocks of one dimension.
#ifndef HOGPEN_GPU_LAUNCH_H_
#define HOGPEN_GPU_LAUNCH_H_

#include <cuda_runtime_api.h>

#include <compare>
#include <cstddef>
#include <cstdint>

namespace hogpen::gpu {

constexpr int64_t Blocks(int64_t items, int64_t each) { return (items + each - 1) / each; }
constexpr int64_t RoundUp(int64_t value, int64_t multiple) {
  return Blocks(value, multiple) * multiple;
}

struct LaunchShape {
  auto operator<=>(const LaunchShape&) const = default;

  int64_t across = 1;  // Blocks, by blockIdx.x, y and z.
  int64_t down = 1;
  int64_t deep = 1;
  int threads = 256;
  size_t shared_bytes = 0;
  // Whether its blocks may start while the stream's last kernel still runs. Each then has to call
  // AwaitEarlierKernel. It takes compute capability 9.0.
  bool early = false;
};

// Whether this thread's launches are being recorded for a gang: see gpu/gang_member.h.
bool LaunchesInGang();

// `kernel` is a __global__ function, or a cudaKernel_t. In a gang it takes GangArguments, which
// lead it to `argument`.
void LaunchKernel(const void* kernel, const LaunchShape& shape, const void* argument, size_t bytes,
                  cudaStream_t stream);

struct GpuLimits {
  int processors = 0;
  int shared_bytes = 0;  // For one block.
  int architecture = 0;  // 90 for compute capability 9.0.
  bool in_gang = false;  // If so, `processors` is one member's share.
};
GpuLimits CurrentLimits();

// These two know of no gang. They are in gpu/launcher.cc, or in the tests' emulator.
void LaunchOnStream(const void* kernel, const LaunchShape& shape, const void* argument,
                    size_t bytes, cudaStream_t stream);
GpuLimits LimitsOfGpu();

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_LAUNCH_H_
