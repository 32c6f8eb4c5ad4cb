#include "gpu/cuda_device.h"

#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>

#include "common/error.h"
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

}  // namespace

DeviceScope::DeviceScope(int gpu)
    : previous_(c10::cuda::ExchangeDevice(static_cast<c10::DeviceIndex>(gpu))) {}

// Unlike cudaSetDevice, this makes no context on a GPU that the process has not used.
DeviceScope::~DeviceScope() {
  static_cast<void>(c10::cuda::MaybeSetDevice(static_cast<c10::DeviceIndex>(previous_)));
}

cudaStream_t CurrentStream() { return c10::cuda::getCurrentCUDAStream().stream(); }

CudaStream::CudaStream(int gpu) : gpu_(gpu) {
  const DeviceScope device(gpu);
  Check(cudaStreamCreateWithFlags(&handle_, cudaStreamNonBlocking), "make a CUDA stream");
}

CudaStream::~CudaStream() {
  // LibTorch caches memory by a stream's address, which a later stream may get.
  cudaStreamSynchronize(handle_);
  cudaStreamDestroy(handle_);
}

std::unique_ptr<Scope> CudaStream::Enter() { return std::make_unique<StreamScope>(*this); }

CudaDevice::CudaDevice(int gpu) : gpu_(gpu) {
  int count = 0;
  Check(cudaGetDeviceCount(&count), "use a GPU");
  if (gpu < 0 || gpu >= count) {
    throw RunError("there is no GPU cuda:" + std::to_string(gpu) +
                   "; the last is cuda:" + std::to_string(count - 1));
  }
  cudaDeviceProp properties{};
  Check(cudaGetDeviceProperties(&properties, gpu), "describe the GPU");
  name_ = properties.name;
}

}  // namespace hogpen::gpu
