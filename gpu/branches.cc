#include "gpu/branches.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "gpu/cuda_error.h"
#include "gpu/gang_member.h"

namespace hogpen::gpu {

Branches::Branches() {
  if (GangMember::Entered() != nullptr) return;
  Check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming), "make an event");
  for (cudaStream_t& stream : streams_)
    Check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, 0), "make a stream");
}

Branches::~Branches() {
  if (event_ == nullptr) return;
  for (cudaStream_t stream : streams_) cudaStreamDestroy(stream);
  cudaEventDestroy(event_);
}

void Branches::Run(size_t count, const std::function<void(size_t, cudaStream_t)>& start,
                   cudaStream_t stream) const {
  std::vector<cudaStream_t> branches = {stream};
  while (branches.size() < std::min(count, streams_.size() + 1)) branches.push_back(Fork(stream));
  for (size_t i = 0; i < count; ++i) start(i, branches[i % branches.size()]);
  Join(stream);
}

// A wait is for what the event was last recorded after, so one serves all.
cudaStream_t Branches::Fork(cudaStream_t stream) const {
  if (event_ == nullptr) return stream;
  cudaStream_t side = streams_.at(forks_++ % streams_.size());
  Check(cudaEventRecord(event_, stream), "branch a stream");
  Check(cudaStreamWaitEvent(side, event_, 0), "branch a stream");
  return side;
}

void Branches::Join(cudaStream_t stream) const {
  for (cudaStream_t side :
       std::span(streams_).first(std::min(std::exchange(forks_, 0), streams_.size()))) {
    Check(cudaEventRecord(event_, side), "join streams");
    Check(cudaStreamWaitEvent(stream, event_, 0), "join streams");
  }
}

}  // namespace hogpen::gpu
