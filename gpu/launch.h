// Starts kernels on the current GPU. Each takes one struct, and has blocks of one dimension.
#ifndef HOGPEN_GPU_LAUNCH_H_
#define HOGPEN_GPU_LAUNCH_H_

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace hogpen::gpu {

constexpr int64_t Blocks(int64_t items, int64_t each) { return (items + each - 1) / each; }
constexpr int64_t RoundUp(int64_t value, int64_t multiple) {
  return Blocks(value, multiple) * multiple;
}

struct LaunchShape {
  int64_t across = 1;  // Blocks, by blockIdx.x, y and z.
  int64_t down = 1;
  int64_t deep = 1;
  int threads = 256;
  size_t shared_bytes = 0;
};

// `kernel` is a __global__ function, or a cudaKernel_t.
void LaunchKernel(const void* kernel, const LaunchShape& shape, const void* argument, size_t bytes,
                  cudaStream_t stream);

template <typename Argument>
void Launch(void (*kernel)(Argument), const LaunchShape& shape,
            const std::remove_cvref_t<Argument>& argument, cudaStream_t stream) {
  LaunchKernel(reinterpret_cast<const void*>(kernel), shape, &argument, sizeof(argument), stream);
}

struct GpuLimits {
  int processors = 0;
  int shared_bytes = 0;  // For one block.
  int architecture = 0;  // 90 for compute capability 9.0.
};
GpuLimits CurrentLimits();

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_LAUNCH_H_
