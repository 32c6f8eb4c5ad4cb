#include "gpu/branches.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>

#include "gpu/cuda_error.h"

namespace hogpen::gpu {

Branches::Branches() {
  Check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "make an event");
  for (cudaStream_t& stream : streams_)
    Check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, 0), "make a stream");
}

Branches::~Branches() {
  for (cudaStream_t stream : streams_) cudaStreamDestroy(stream);
  cudaEventDestroy(event_);
}

void Branches::Run(size_t count, const std::function<void(size_t, cudaStream_t)>& start,
                   cudaStream_t stream) const {
  if (count == 1) return start(0, stream);
  const std::span sides = std::span(streams_).first(std::min(count - 1, streams_.size()));
  // A wait is for what the event was last recorded after, so one serves all.
  Check(cudaEventRecord(event_, stream), "branch a stream");
  for (cudaStream_t side : sides) Check(cudaStreamWaitEvent(side, event_, 0), "branch a stream");
  for (size_t i = 0; i < count; ++i) {
    const size_t branch = i % (sides.size() + 1);
    start(i, branch == 0 ? stream : sides[branch - 1]);
  }
  for (cudaStream_t side : sides) {
    Check(cudaEventRecord(event_, side), "join streams");
    Check(cudaStreamWaitEvent(stream, event_, 0), "join streams");
  }
}

}  // namespace hogpen::gpu
