#include "gpu/device_arena.h"

#include "gpu/cuda_error.h"

namespace hogpen::gpu {

void* DeviceArena::Allocate(size_t bytes, const void* contents) {
  if (bytes == 0) return nullptr;
  void* const memory = memory_.emplace_back(bytes).data();
  if (contents != nullptr) {
    StartCopy(memory, contents, bytes, stream_);
  } else {
    Check(cudaMemsetAsync(memory, 0, bytes, stream_), "clear memory on the GPU");
  }
  Check(cudaStreamSynchronize(stream_), "fill memory on the GPU");
  return memory;
}

}  // namespace hogpen::gpu
