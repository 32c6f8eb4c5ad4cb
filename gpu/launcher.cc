#include <mutex>

#include "gpu/cuda_error.h"
#include "gpu/launch.h"

namespace hogpen::gpu {
namespace {

// A kernel has to ask for more.
constexpr size_t kFreeSharedBytes = 32 << 10;

// The limit only rises, as another thread may be about to launch the kernel with more.
void AllowShared(const void* kernel, int bytes) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  cudaFuncAttributes attributes{};
  Check(cudaFuncGetAttributes(&attributes, kernel), "give a kernel its shared memory");
  if (bytes <= attributes.maxDynamicSharedSizeBytes) return;
  Check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes),
        "give a kernel its shared memory");
}

}  // namespace

void LaunchOnStream(const void* kernel, const LaunchShape& shape, const void* argument,
                    size_t /*bytes*/, cudaStream_t stream) {
  if (shape.shared_bytes > kFreeSharedBytes)
    AllowShared(kernel, static_cast<int>(shape.shared_bytes));
  void* arguments = const_cast<void*>(argument);
  cudaLaunchAttribute early{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t launch{.gridDim = dim3(shape.across, shape.down, shape.deep),
                                  .blockDim = dim3(shape.threads),
                                  .dynamicSmemBytes = shape.shared_bytes,
                                  .stream = stream,
                                  .attrs = &early,
                                  .numAttrs = shape.early ? 1U : 0U};
  Check(cudaLaunchKernelExC(&launch, kernel, &arguments), "launch a kernel");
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
