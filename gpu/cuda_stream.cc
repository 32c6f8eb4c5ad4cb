#include "gpu/cuda_stream.h"

#include "common/error.h"
#include "gpu/cuda_error.h"

namespace hogpen::gpu {
namespace {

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

}  // namespace

CudaStream::CudaStream(int gpu, bool background) : gpu_(gpu) {
  const DeviceScope device(gpu);
  // The default priority is the lowest there is, and lower numbers go first.
  Check(cudaStreamCreateWithPriority(&handle_, cudaStreamNonBlocking, background ? 0 : -1),
        "make a CUDA stream");
}

CudaStream::~CudaStream() {
  // LibTorch caches memory by a stream's address, which a later stream may get.
  cudaStreamSynchronize(handle_);
  cudaStreamDestroy(handle_);
}

std::unique_ptr<Event> MakeCudaEvent(int gpu, bool timed) {
  return std::make_unique<CudaEvent>(gpu, timed);
}

std::string GpuName(int gpu) {
  int count = 0;
  Check(cudaGetDeviceCount(&count), "use a GPU");
  if (gpu < 0 || gpu >= count) {
    throw RunError("there is no GPU cuda:" + std::to_string(gpu) +
                   "; the last is cuda:" + std::to_string(count - 1));
  }
  cudaDeviceProp properties{};
  Check(cudaGetDeviceProperties(&properties, gpu), "describe the GPU");
  return properties.name;
}

}  // namespace hogpen::gpu
