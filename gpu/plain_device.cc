#include "gpu/plain_device.h"

#include <utility>

#include "gpu/cuda_error.h"

namespace hogpen::gpu {
namespace {

constexpr int kNoGpu = -1;

struct Current {
  int gpu = kNoGpu;
  cudaStream_t stream = nullptr;
};

Current& OfThisThread() {
  thread_local Current current;
  return current;
}

class StreamScope : public Scope {
 public:
  explicit StreamScope(const CudaStream& stream)
      : device_(stream.gpu()), previous_(std::exchange(OfThisThread().stream, stream.handle())) {}
  ~StreamScope() override { OfThisThread().stream = previous_; }

 private:
  DeviceScope device_;
  cudaStream_t previous_;
};

class PlainThreadState : public ThreadState {
 public:
  void Restore() const override { OfThisThread().stream = stream_; }

 private:
  cudaStream_t stream_ = CurrentStream();
};

}  // namespace

DeviceScope::DeviceScope(int gpu) : previous_(OfThisThread().gpu) {
  if (gpu != previous_) Check(cudaSetDevice(gpu), "use the GPU");
  OfThisThread().gpu = gpu;
}

// A thread that had none keeps this GPU: going back to the first would make a context there.
DeviceScope::~DeviceScope() {
  if (previous_ != kNoGpu && std::exchange(OfThisThread().gpu, previous_) != previous_)
    cudaSetDevice(previous_);
}

cudaStream_t CurrentStream() { return OfThisThread().stream; }

std::unique_ptr<Scope> CudaStream::Enter() { return std::make_unique<StreamScope>(*this); }

std::unique_ptr<ThreadState> PlainDevice::SaveThreadState() {
  return std::make_unique<PlainThreadState>();
}

}  // namespace hogpen::gpu
