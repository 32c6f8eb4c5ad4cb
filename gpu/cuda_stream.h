// A GPU's streams and events.
//
// Which GPU and stream are current is kept by one of two libraries, which define DeviceScope,
// CurrentStream and CudaStream::Enter: cuda_device shares them with LibTorch, and plain_device does
// not.
#ifndef HOGPEN_GPU_CUDA_STREAM_H_
#define HOGPEN_GPU_CUDA_STREAM_H_

#include <cuda_runtime_api.h>

#include <memory>
#include <string>

#include "gpu/device.h"

namespace hogpen::gpu {

// Makes a GPU the calling thread's current one until it is destroyed.
class DeviceScope : public Scope {
 public:
  explicit DeviceScope(int gpu);
  ~DeviceScope() override;

 private:
  int previous_;
};

// The calling thread's current stream on its current GPU.
cudaStream_t CurrentStream();

// LibTorch's pool would hand out the same streams again after 32, so this one is not from it. It
// never waits for the default stream.
class CudaStream : public Stream {
 public:
  // A background stream's blocks start only when no other stream's are waiting.
  explicit CudaStream(int gpu, bool background = false);
  ~CudaStream() override;

  [[nodiscard]] std::unique_ptr<Scope> Enter() override;

  int gpu() const { return gpu_; }
  cudaStream_t handle() const { return handle_; }

 private:
  int gpu_;
  cudaStream_t handle_ = nullptr;
};

std::unique_ptr<Event> MakeCudaEvent(int gpu, bool timed);

// Starts CUDA, after which the process cannot fork. Throws RunError if there is no such GPU.
std::string GpuName(int gpu);

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_CUDA_STREAM_H_
