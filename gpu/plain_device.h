// A GPU for code that does not link LibTorch.
#ifndef HOGPEN_GPU_PLAIN_DEVICE_H_
#define HOGPEN_GPU_PLAIN_DEVICE_H_

#include <memory>

#include "gpu/cuda_stream.h"

namespace hogpen::gpu {

class PlainDevice : public Device {
 public:
  explicit PlainDevice(int gpu) : gpu_(gpu) {}

  std::unique_ptr<Stream> MakeStream() override { return std::make_unique<CudaStream>(gpu_); }
  std::unique_ptr<Event> MakeEvent(bool timed) override { return MakeCudaEvent(gpu_, timed); }
  std::unique_ptr<ThreadState> SaveThreadState() override;
  bool asynchronous() const override { return true; }

 private:
  int gpu_;
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_PLAIN_DEVICE_H_
