// Memory on the current GPU that lives for as long as its owner. Each call blocks until it is done.
#ifndef HOGPEN_GPU_DEVICE_ARENA_H_
#define HOGPEN_GPU_DEVICE_ARENA_H_

#include <cstdint>
#include <span>
#include <vector>

#include "gpu/cuda_memory.h"

namespace hogpen::gpu {

class DeviceArena {
 public:
  // `stream` outlives it.
  explicit DeviceArena(cudaStream_t stream) : stream_(stream) {}

  cudaStream_t stream() const { return stream_; }

  template <typename T>
  T* Zeros(int64_t count = 1) {
    return static_cast<T*>(Allocate(count * sizeof(T), nullptr));
  }
  template <typename T>
  T* Copy(const std::vector<T>& values) {
    return static_cast<T*>(
        Allocate(values.size() * sizeof(T), std::as_bytes(std::span(values)).data()));
  }

 private:
  void* Allocate(size_t bytes, const void* contents);

  cudaStream_t stream_;
  std::vector<DeviceMemory> memory_;
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_DEVICE_ARENA_H_
