// Owners of device memory and of pinned host memory. Each belongs to the current GPU.
//
// Destroy one only when no work that uses it is in flight.
#ifndef HOGPEN_GPU_CUDA_MEMORY_H_
#define HOGPEN_GPU_CUDA_MEMORY_H_

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <span>

namespace hogpen::gpu {

template <cudaError_t (*kRelease)(void*)>
struct ReleaseWith {
  void operator()(void* memory) const { kRelease(memory); }
};

// From now on, this process keeps small allocations for reuse. The driver's own are slow, and each
// release waits for the whole GPU, which stalls the other runs of the process.
void PoolMemory();

// It starts uninitialised.
class DeviceMemory {
 public:
  explicit DeviceMemory(size_t bytes);

  // Not with PoolMemory, as CUDA IPC needs an allocation of its own.
  cudaIpcMemHandle_t Share() const;

  template <typename T = std::byte>
  T* data() const {
    return static_cast<T*>(memory_.get());
  }

 private:
  std::shared_ptr<void> memory_;
};

// Another process's DeviceMemory, which must outlive this.
class AttachedMemory {
 public:
  explicit AttachedMemory(const cudaIpcMemHandle_t& handle);

  void* data() const { return memory_.get(); }

 private:
  std::unique_ptr<void, ReleaseWith<cudaIpcCloseMemHandle>> memory_;
};

// Zeroed host memory that kernels can read and write at the same address.
class PinnedMemory {
 public:
  explicit PinnedMemory(size_t bytes);

  template <typename T = std::byte>
  T* data() const {
    return static_cast<T*>(memory_.get());
  }

 private:
  std::shared_ptr<void> memory_;
};

// Keeps someone else's host memory pinned.
class HostRegistration {
 public:
  explicit HostRegistration(std::span<std::byte> memory);

  // The address at which kernels see it.
  const std::byte* mapped() const { return static_cast<const std::byte*>(mapped_); }

 private:
  std::unique_ptr<void, ReleaseWith<cudaHostUnregister>> memory_;
  void* mapped_ = nullptr;
};

// Either side may be on the host or on the device.
void StartCopy(void* to, const void* from, size_t bytes, cudaStream_t stream);
void CopyAndWait(void* to, const void* from, size_t bytes, cudaStream_t stream);

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_CUDA_MEMORY_H_
