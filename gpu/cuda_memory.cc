#include "gpu/cuda_memory.h"

#include <cstring>
#include <string>

#include "gpu/cuda_error.h"

namespace hogpen::gpu {
namespace {

std::string Mebibytes(size_t bytes) { return std::to_string((bytes + 0xFFFFF) >> 20) + " MiB"; }

}  // namespace

DeviceMemory::DeviceMemory(size_t bytes) {
  void* memory = nullptr;
  Check(cudaMalloc(&memory, bytes), ("allocate " + Mebibytes(bytes) + " on the GPU").c_str());
  memory_.reset(memory);
}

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

PinnedMemory::PinnedMemory(size_t bytes) {
  void* memory = nullptr;
  Check(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped),
        ("allocate " + Mebibytes(bytes) + " of pinned host memory").c_str());
  memory_.reset(memory);
  std::memset(memory, 0, bytes);
}

HostRegistration::HostRegistration(std::span<std::byte> memory) {
  Check(cudaHostRegister(memory.data(), memory.size(), cudaHostRegisterMapped),
        ("pin " + Mebibytes(memory.size()) + " of host memory").c_str());
  memory_.reset(memory.data());
  Check(cudaHostGetDevicePointer(&mapped_, memory.data(), 0), "map host memory for the GPU");
}

void StartCopy(void* to, const void* from, size_t bytes, cudaStream_t stream) {
  Check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream), "start a GPU copy");
}

void CopyAndWait(void* to, const void* from, size_t bytes, cudaStream_t stream) {
  StartCopy(to, from, bytes, stream);
  Check(cudaStreamSynchronize(stream), "finish a GPU copy");
}

}  // namespace hogpen::gpu
