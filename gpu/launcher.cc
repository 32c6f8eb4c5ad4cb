#include "gpu/cuda_error.h"
#include "gpu/launch.h"

namespace hogpen::gpu {
namespace {

// A kernel has to ask for more.
constexpr size_t kFreeSharedBytes = 32 << 10;

}  // namespace

void LaunchOnStream(const void* kernel, const LaunchShape& shape, const void* argument,
                    size_t /*bytes*/, cudaStream_t stream) {
  if (shape.shared_bytes > kFreeSharedBytes) {
    Check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(shape.shared_bytes)),
          "give a kernel its shared memory");
  }
  void* arguments = const_cast<void*>(argument);
  Check(cudaLaunchKernel(kernel, dim3(shape.across, shape.down, shape.deep), dim3(shape.threads),
                         &arguments, shape.shared_bytes, stream),
        "launch a kernel");
}

GpuLimits LimitsOfGpu() {
  int gpu = 0;
  Check(cudaGetDevice(&gpu), "describe the GPU");
  const auto ask = [gpu](cudaDeviceAttr attribute) {
    int value = 0;
    Check(cudaDeviceGetAttribute(&value, attribute, gpu), "describe the GPU");
    return value;
  };
  return {ask(cudaDevAttrMultiProcessorCount), ask(cudaDevAttrMaxSharedMemoryPerBlockOptin),
          (10 * ask(cudaDevAttrComputeCapabilityMajor)) + ask(cudaDevAttrComputeCapabilityMinor)};
}

}  // namespace hogpen::gpu
