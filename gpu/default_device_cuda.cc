#include <ATen/Context.h>
#include <c10/cuda/CUDAFunctions.h>

#include "gpu/cuda_device.h"
#include "gpu/default_device.h"

namespace hogpen::gpu {

std::unique_ptr<TorchDevice> MakeDefaultDevice() {
  if (c10::cuda::device_count() == 0) return std::make_unique<TorchDevice>();
  // Until then LibTorch takes no memory for pinned.
  at::globalContext().lazyInitDevice(at::kCUDA);
  return std::make_unique<CudaDevice>(c10::cuda::current_device());
}

}  // namespace hogpen::gpu
