#include "gpu/cuda_completion.h"

#include "gpu/cuda_error.h"
#include "gpu/gang_member.h"

namespace hogpen::gpu {
namespace {

constexpr const char* kAction = "finish the work on the GPU";

}  // namespace

Completion::Completion(GpuWait wait) : wait_(wait), member_(GangMember::Entered()) {
  if (member_ != nullptr) return;
  const unsigned sleeps = wait == GpuWait::kSleep ? cudaEventBlockingSync : 0;
  Check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming | sleeps), "make a CUDA event");
}

Completion::~Completion() {
  if (member_ != nullptr) {
    member_->Drain();
    return;
  }
  if (in_flight_) cudaEventSynchronize(event_);
  cudaEventDestroy(event_);
}

void Completion::Record(cudaStream_t stream) {
  if (member_ != nullptr) {
    mark_ = member_->Mark();
    return;
  }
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
  if (mark_ > 0) return member_->Reached(mark_);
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
  if (mark_ > 0) return member_->Wait(mark_);
  if (!in_flight_) return;
  Check(cudaEventSynchronize(event_), kAction);
  in_flight_ = false;
}

}  // namespace hogpen::gpu
