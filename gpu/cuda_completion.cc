#include "gpu/cuda_completion.h"

#include "gpu/cuda_error.h"

namespace hogpen::gpu {
namespace {

constexpr const char* kAction = "finish the work on the GPU";

}  // namespace

Completion::Completion(GpuWait wait) : wait_(wait) {
  const unsigned sleeps = wait == GpuWait::kSleep ? cudaEventBlockingSync : 0;
  Check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming | sleeps), "make a CUDA event");
}

Completion::~Completion() {
  if (in_flight_) cudaEventSynchronize(event_);
  cudaEventDestroy(event_);
}

void Completion::Record(cudaStream_t stream) {
  switch (wait_) {
    case GpuWait::kEvent:
    case GpuWait::kSleep:
      Check(cudaEventRecord(event_, stream), "record a CUDA event");
      in_flight_ = true;
      break;
    case GpuWait::kBlocking:
      Check(cudaStreamSynchronize(stream), kAction);
      break;
    case GpuWait::kDevice:
      Check(cudaDeviceSynchronize(), kAction);
      break;
  }
}

bool Completion::Ready() {
  if (!in_flight_) return true;
  const cudaError_t status = cudaEventQuery(event_);
  if (status == cudaErrorNotReady) {
    cudaGetLastError();  // Or the next kernel launch could be blamed for it.
    return false;
  }
  Check(status, kAction);
  in_flight_ = false;
  return true;
}

void Completion::Wait() {
  if (!in_flight_) return;
  Check(cudaEventSynchronize(event_), kAction);
  in_flight_ = false;
}

}  // namespace hogpen::gpu
