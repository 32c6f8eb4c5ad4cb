#include "gpu/cuda_device.h"

#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>

#include "gpu/cuda_error.h"

namespace hogpen::gpu {
namespace {

class StreamScope : public Scope {
 public:
  explicit StreamScope(const CudaStream& stream)
      : guard_(c10::cuda::getStreamFromExternal(stream.handle(),
                                                static_cast<c10::DeviceIndex>(stream.gpu()))) {}

 private:
  c10::cuda::CUDAStreamGuard guard_;
};

class CudaThreadState : public TorchThreadState {
 public:
  explicit CudaThreadState(c10::DeviceIndex gpu) : stream_(c10::cuda::getCurrentCUDAStream(gpu)) {}

  void Restore() const override {
    TorchThreadState::Restore();
    c10::cuda::setCurrentCUDAStream(stream_);
    if (c10::cuda::current_device() != current_gpu_) {
      static_cast<void>(c10::cuda::MaybeSetDevice(current_gpu_));
    }
  }

 private:
  c10::DeviceIndex current_gpu_ = c10::cuda::current_device();
  c10::cuda::CUDAStream stream_;
};

}  // namespace

DeviceScope::DeviceScope(int gpu)
    : previous_(c10::cuda::ExchangeDevice(static_cast<c10::DeviceIndex>(gpu))) {}

// Unlike cudaSetDevice, this makes no context on a GPU that the process has not used.
DeviceScope::~DeviceScope() {
  static_cast<void>(c10::cuda::MaybeSetDevice(static_cast<c10::DeviceIndex>(previous_)));
}

cudaStream_t CurrentStream() { return c10::cuda::getCurrentCUDAStream().stream(); }

std::unique_ptr<Scope> CudaStream::Enter() { return std::make_unique<StreamScope>(*this); }

void CudaDevice::StartUpload(void* to, const void* from, size_t bytes) {
  const DeviceScope device(gpu_);
  Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, CurrentStream()),
        "start a GPU copy");
}

std::unique_ptr<ThreadState> CudaDevice::SaveThreadState() {
  return std::make_unique<CudaThreadState>(tensor_device().index());
}

}  // namespace hogpen::gpu
