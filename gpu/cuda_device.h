// A GPU and its streams. The current stream is LibTorch's, so its operators and our kernels agree.
#ifndef HOGPEN_GPU_CUDA_DEVICE_H_
#define HOGPEN_GPU_CUDA_DEVICE_H_

#include <cuda_runtime_api.h>

#include <memory>
#include <string>

#include "gpu/cuda_stream.h"
#include "gpu/torch_device.h"

namespace hogpen::gpu {

class CudaDevice : public TorchDevice {
 public:
  // Starts CUDA, after which the process cannot fork. Throws RunError if there is no such GPU.
  explicit CudaDevice(int gpu) : gpu_(gpu), name_(GpuName(gpu)) {}

  std::unique_ptr<Stream> MakeStream() override { return std::make_unique<CudaStream>(gpu_); }
  std::unique_ptr<Event> MakeEvent(bool timed) override { return MakeCudaEvent(gpu_, timed); }
  std::unique_ptr<ThreadState> SaveThreadState() override;
  void StartUpload(void* to, const void* from, size_t bytes) override;
  bool asynchronous() const override { return true; }
  c10::Device tensor_device() const override {
    return {c10::kCUDA, static_cast<c10::DeviceIndex>(gpu_)};
  }

  const std::string& name() const { return name_; }

 private:
  int gpu_;
  std::string name_;
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_CUDA_DEVICE_H_
