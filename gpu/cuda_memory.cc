#include "gpu/cuda_memory.h"

#include <atomic>
#include <cstring>
#include <string>

#include "gpu/cuda_error.h"
#include "gpu/gang_member.h"
#include "gpu/memory_pool.h"

namespace hogpen::gpu {
namespace {

std::string Mebibytes(size_t bytes) { return std::to_string((bytes + 0xFFFFF) >> 20) + " MiB"; }

std::shared_ptr<void> AllocateOnDevice(size_t bytes) {
  void* memory = nullptr;
  Check(cudaMalloc(&memory, bytes), ("allocate " + Mebibytes(bytes) + " on the GPU").c_str());
  return {memory, cudaFree};
}

std::shared_ptr<void> AllocatePinned(size_t bytes) {
  void* memory = nullptr;
  Check(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped),
        ("allocate " + Mebibytes(bytes) + " of pinned host memory").c_str());
  return {memory, cudaFreeHost};
}

struct Pools {
  std::atomic<bool> used = false;
  MemoryPool device{AllocateOnDevice};
  MemoryPool pinned{AllocatePinned};
};

// They last until the process ends, by when the driver may be gone.
Pools& ProcessPools() {
  static Pools& pools = *new Pools;
  return pools;
}

}  // namespace

void PoolMemory() { ProcessPools().used = true; }

DeviceMemory::DeviceMemory(size_t bytes)
    : memory_(ProcessPools().used ? ProcessPools().device.Take(bytes) : AllocateOnDevice(bytes)) {}

cudaIpcMemHandle_t DeviceMemory::Share() const {
  cudaIpcMemHandle_t handle{};
  Check(cudaIpcGetMemHandle(&handle, memory_.get()), "share GPU memory with other processes");
  return handle;
}

AttachedMemory::AttachedMemory(const cudaIpcMemHandle_t& handle) {
  void* memory = nullptr;
  Check(cudaIpcOpenMemHandle(&memory, handle, cudaIpcMemLazyEnablePeerAccess),
        "open the learner's GPU memory");
  memory_.reset(memory);
}

PinnedMemory::PinnedMemory(size_t bytes)
    : memory_(ProcessPools().used ? ProcessPools().pinned.Take(bytes) : AllocatePinned(bytes)) {
  std::memset(memory_.get(), 0, bytes);
}

HostRegistration::HostRegistration(std::span<std::byte> memory) {
  Check(cudaHostRegister(memory.data(), memory.size(), cudaHostRegisterMapped),
        ("pin " + Mebibytes(memory.size()) + " of host memory").c_str());
  memory_.reset(memory.data());
  Check(cudaHostGetDevicePointer(&mapped_, memory.data(), 0), "map host memory for the GPU");
}

void StartCopy(void* to, const void* from, size_t bytes, cudaStream_t stream) {
  if (GangMember* const member = GangMember::Recording()) return member->Copy(to, from, bytes);
  Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "start a GPU copy");
}

void CopyAndWait(void* to, const void* from, size_t bytes, cudaStream_t stream) {
  StartCopy(to, from, bytes, stream);
  Check(cudaStreamSynchronize(stream), "finish a GPU copy");
}

}  // namespace hogpen::gpu
