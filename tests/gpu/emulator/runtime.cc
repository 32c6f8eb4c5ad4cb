// As much of CUDA's runtime and driver as `fused` calls. Work is done by the time it is submitted.
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "common/error.h"
#include "gpu/launch.h"
#include "tests/gpu/emulator/block.h"

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name):
// CUDA's names.
struct CUgraph_st {
  std::vector<std::function<void()>> work;
};
struct CUgraphExec_st : CUgraph_st {};
struct CUstream_st {
  // A branch of a capture adds its work to the same graph, until it is joined.
  CUgraph_st* capturing = nullptr;
  bool branch = false;
};
struct CUevent_st {
  CUgraph_st* capturing = nullptr;
};

namespace {

constexpr size_t kPage = 4096;
constexpr size_t kLargestAllocation = size_t{4} << 30;

cudaError_t Submit(cudaStream_t stream, std::function<void()> work) {
  stream != nullptr && stream->capturing != nullptr
      ? stream->capturing->work.push_back(std::move(work))
      : work();
  return cudaSuccess;
}

// Those that cudaMalloc has mapped for it.
std::span<std::byte> PagesOf(void* memory) {
  std::byte* const pages =
      static_cast<std::byte*>(memory) - (reinterpret_cast<uintptr_t>(memory) % kPage) - kPage;
  return {pages, *reinterpret_cast<size_t*>(pages)};
}

// What an IPC handle holds.
struct SharedPages {
  pid_t process;
  int file;
  size_t size;
  ptrdiff_t offset;
};

template <typename T>
cudaError_t Give(T* place, T value) {
  *place = value;
  return cudaSuccess;
}

template <typename T>
cudaError_t Delete(T* object) {
  delete object;
  return cudaSuccess;
}

}  // namespace

namespace hogpen::gpu {

void LaunchOnStream(const void* kernel, const LaunchShape& shape, const void* argument,
                    size_t bytes, cudaStream_t stream) {
  if (std::cmp_greater(shape.shared_bytes, LimitsOfGpu().shared_bytes))
    throw RunError("a kernel asks for more shared memory than the GPU has");
  const auto* const first = static_cast<const std::byte*>(argument);
  Submit(stream, [kernel, shape, copy = std::vector(first, first + bytes)] {
    const emulator::Index blocks{static_cast<unsigned>(shape.across),
                                 static_cast<unsigned>(shape.down),
                                 static_cast<unsigned>(shape.deep)};
    emulator::RunKernel(reinterpret_cast<emulator::Kernel>(const_cast<void*>(kernel)), copy.data(),
                        blocks, shape.threads, shape.shared_bytes);
  });
}

// So few processors that small tests reach the kernels for large batches.
GpuLimits LimitsOfGpu() {
  const char* const named = std::getenv("EMULATED_SHARED_KB");
  return {.processors = 4,
          .shared_bytes = (named == nullptr ? 227 : std::stoi(named)) << 10,
          .architecture = 80};
}

}  // namespace hogpen::gpu

extern "C" {

int cuInit(unsigned) { return 0; }
int cuDriverGetVersion(int* version) {
  const char* const named = std::getenv("EMULATED_DRIVER");
  return Give(version, named == nullptr ? 13000 : std::stoi(named));
}
// The major and the minor compute capability.
int cuDeviceGetAttribute(int* value, int attribute, int) {
  const char* const named = std::getenv("EMULATED_ARCHITECTURE");
  const int architecture = named == nullptr ? 80 : std::stoi(named);
  return Give(value, attribute == 75 ? architecture / 10 : architecture % 10);
}
int cuDeviceTotalMem_v2(size_t* bytes, int) { return Give(bytes, kLargestAllocation); }
int cuDeviceGetCount(int* count) { return Give(count, 1); }
int cuDeviceGet(int* device, int) { return Give(device, 0); }
int cuDeviceGetName(char* name, int size, int) {
  std::strncpy(name, "an emulated GPU", size);
  return 0;
}
cudaError_t cudaGetDeviceCount(int* count) { return Give(count, 1); }
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int) {
  return static_cast<cudaError_t>(cuDeviceGetName(properties->name, sizeof(properties->name), 0));
}
cudaError_t cudaGetDevice(int* device) { return Give(device, 0); }
cudaError_t cudaSetDevice(int) { return cudaSuccess; }
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t) { return "the emulator cannot"; }

// It starts as NaNs, and ends where a page that cannot be touched begins. The page before has its
// size.
cudaError_t cudaMalloc(void** memory, size_t bytes) {
  if (bytes > kLargestAllocation) return cudaErrorMemoryAllocation;
  bytes = hogpen::gpu::RoundUp(static_cast<int64_t>(bytes), 16);
  const size_t size = hogpen::gpu::RoundUp(static_cast<int64_t>(bytes), kPage) + (2 * kPage);
  auto* const pages = static_cast<std::byte*>(
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (pages == MAP_FAILED) return cudaErrorMemoryAllocation;
  std::memset(pages, 0xFF, size);
  std::memcpy(pages, &size, sizeof(size));
  mprotect(pages + size - kPage, kPage, PROT_NONE);
  return Give<void*>(memory, pages + size - kPage - bytes);
}
cudaError_t cudaFree(void* memory) {
  const std::span<std::byte> pages = PagesOf(memory);
  munmap(pages.data(), pages.size());
  return cudaSuccess;
}
cudaError_t cudaHostAlloc(void** memory, size_t bytes, unsigned) {
  return cudaMalloc(memory, bytes);
}
cudaError_t cudaFreeHost(void* memory) { return cudaFree(memory); }
cudaError_t cudaHostRegister(void*, size_t, unsigned) { return cudaSuccess; }
cudaError_t cudaHostUnregister(void*) { return cudaSuccess; }
cudaError_t cudaHostGetDevicePointer(void** mapped, void* memory, unsigned) {
  return Give(mapped, memory);
}
// Moves the pages into a file, which stays open. Only a Python worker can open the handle.
cudaError_t cudaIpcGetMemHandle(cudaIpcMemHandle_t* handle, void* memory) {
  const std::span<std::byte> pages = PagesOf(memory);
  const SharedPages shared{getpid(), memfd_create("emulated", MFD_CLOEXEC), pages.size() - kPage,
                           static_cast<std::byte*>(memory) - pages.data()};
  if (write(shared.file, pages.data(), shared.size) < 0 ||
      mmap(pages.data(), shared.size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, shared.file,
           0) == MAP_FAILED) {
    return cudaErrorMapBufferObjectFailed;
  }
  std::memcpy(handle, &shared, sizeof(shared));
  return cudaSuccess;
}
int cuIpcOpenMemHandle_v2(std::byte** memory, cudaIpcMemHandle_t handle, unsigned) {
  SharedPages shared{};
  std::memcpy(&shared, &handle, sizeof(shared));
  const std::string path =
      "/proc/" + std::to_string(shared.process) + "/fd/" + std::to_string(shared.file);
  void* const pages = mmap(nullptr, shared.size, PROT_READ | PROT_WRITE, MAP_SHARED,
                           open(path.c_str(), O_RDWR | O_CLOEXEC), 0);
  return pages == MAP_FAILED ? 1 : Give(memory, static_cast<std::byte*>(pages) + shared.offset);
}
int cuDevicePrimaryCtxRetain(void**, int) { return 0; }
int cuCtxPushCurrent_v2(void*) { return 0; }
int cuCtxPopCurrent_v2(void**) { return 0; }
int cuStreamSynchronize(void*) { return 0; }
int cuMemcpyDtoD_v2(void* to, const void* from, size_t bytes) {
  std::memcpy(to, from, bytes);
  return 0;
}
cudaError_t cudaIpcOpenMemHandle(void**, cudaIpcMemHandle_t, unsigned) {
  return cudaErrorNotSupported;
}
cudaError_t cudaIpcCloseMemHandle(void*) { return cudaErrorNotSupported; }
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind,
                            cudaStream_t stream) {
  return Submit(stream, [=] { std::memcpy(to, from, bytes); });
}
cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return Submit(stream, [=] { std::memset(to, value, bytes); });
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned, int) {
  return Give(stream, new CUstream_st);
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return Delete(stream); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return stream != nullptr && stream->capturing != nullptr ? cudaErrorStreamCaptureUnsupported
                                                           : cudaSuccess;
}
cudaError_t cudaStreamQuery(cudaStream_t) { return cudaSuccess; }
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  if (stream != nullptr && stream->capturing == nullptr && event->capturing != nullptr)
    *stream = {event->capturing, true};
  return cudaSuccess;
}
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  return Give(event, new CUevent_st);
}
cudaError_t cudaEventDestroy(cudaEvent_t event) { return Delete(event); }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  event->capturing = stream != nullptr ? stream->capturing : nullptr;
  if (stream != nullptr && stream->branch) *stream = {};
  return cudaSuccess;
}
cudaError_t cudaEventQuery(cudaEvent_t) { return cudaSuccess; }
cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaSuccess; }
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t, cudaEvent_t) {
  return Give(milliseconds, 0.0F);
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  return Give(&stream->capturing, new CUgraph_st);
}
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  return Give(graph, std::exchange(stream->capturing, nullptr));
}
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return Give(status, stream != nullptr && stream->capturing != nullptr
                          ? cudaStreamCaptureStatusActive
                          : cudaStreamCaptureStatusNone);
}
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long) {
  return Give(executable, new CUgraphExec_st{*graph});
}
cudaError_t cudaGraphUpload(cudaGraphExec_t, cudaStream_t) { return cudaSuccess; }
cudaError_t cudaGraphLaunch(cudaGraphExec_t graph, cudaStream_t) {
  for (const std::function<void()>& work : graph->work) work();
  return cudaSuccess;
}
cudaError_t cudaGraphDestroy(cudaGraph_t graph) { return Delete(graph); }
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) { return Delete(graph); }

// The code is the path of a shared library, which finds block.h's functions in this one.
cudaError_t cudaLibraryLoadData(cudaLibrary_t* library, const void* code, cudaJitOption*, void**,
                                unsigned, cudaLibraryOption*, void**, unsigned) {
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(cuInit), &own);
  dlopen(own.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
  *library = static_cast<cudaLibrary_t>(dlopen(static_cast<const char*>(code), RTLD_NOW));
  return *library != nullptr ? cudaSuccess : cudaErrorInvalidKernelImage;
}
cudaError_t cudaLibraryGetKernel(cudaKernel_t* kernel, cudaLibrary_t library, const char* name) {
  *kernel = static_cast<cudaKernel_t>(dlsym(library, name));
  return *kernel != nullptr ? cudaSuccess : cudaErrorSymbolNotFound;
}
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
