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

class CudaEvent : public Event {
 public:
  CudaEvent(int gpu, bool timed) : gpu_(gpu) {
    const DeviceScope device(gpu);
    Check(cudaEventCreateWithFlags(&handle_, timed ? cudaEventDefault : cudaEventDisableTiming),
          "make a CUDA event");
  }
  ~CudaEvent() override { cudaEventDestroy(handle_); }

  void Record(const Stream& stream) override {
    RecordOn(dynamic_cast<const CudaStream&>(stream).handle());
  }
  void RecordOnCurrentStream() override {
    const DeviceScope device(gpu_);
    RecordOn(CurrentStream());
  }
  void HoldCurrentStream() override {
    const DeviceScope device(gpu_);
    Check(cudaStreamWaitEvent(CurrentStream(), handle_), "make a CUDA stream wait");
  }

  bool Ready() override {
    const cudaError_t status = cudaEventQuery(handle_);
    if (status == cudaErrorNotReady) {
      cudaGetLastError();  // Or the next kernel launch could be blamed for it.
      return false;
    }
    Check(status, "finish the work on the GPU");
    return true;
  }
  void Wait() override { Check(cudaEventSynchronize(handle_), "finish the work on the GPU"); }

  double SecondsSince(const Event& earlier) const override {
    float milliseconds = 0;
    Check(cudaEventElapsedTime(&milliseconds, dynamic_cast<const CudaEvent&>(earlier).handle_,
                               handle_),
          "time the work on the GPU");
    return milliseconds / 1e3;
  }

 private:
  void RecordOn(cudaStream_t stream) {
    Check(cudaEventRecord(handle_, stream), "record a CUDA event");
  }

  int gpu_;
  cudaEvent_t handle_ = nullptr;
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

std::unique_ptr<Event> CudaDevice::MakeEvent(bool timed) {
  return std::make_unique<CudaEvent>(gpu_, timed);
}

void CudaDevice::StartUpload(void* to, const void* from, size_t bytes) {
  const DeviceScope device(gpu_);
  Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyHostToDevice, CurrentStream()),
        "start a GPU copy");
}

std::unique_ptr<ThreadState> CudaDevice::SaveThreadState() {
  return std::make_unique<CudaThreadState>(tensor_device().index());
}

}  // namespace hogpen::gpu
