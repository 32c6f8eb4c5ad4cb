// Kernels that are compiled on first use, and then kept in the user's cache.
#ifndef HOGPEN_GPU_COMPILING_KERNEL_LIBRARY_H_
#define HOGPEN_GPU_COMPILING_KERNEL_LIBRARY_H_

#include <cuda_runtime_api.h>

#include <future>
#include <mutex>
#include <string>

#include "gpu/compiling/compiler.h"

namespace hogpen::gpu {

// As Compile. A cache that cannot be written, or is damaged, costs only time.
Compiled CompileOnce(const KernelSource& source, int architecture);

class KernelLibrary {
 public:
  // For the current GPU. It compiles in the background.
  explicit KernelLibrary(KernelSource source);
  explicit KernelLibrary(const std::string& code);
  KernelLibrary(const KernelLibrary&) = delete;
  KernelLibrary& operator=(const KernelLibrary&) = delete;
  ~KernelLibrary();

  // One that is extern "C", for LaunchKernel. Throws RunError if the source does not compile.
  const void* Find(const char* name) const;

 private:
  std::shared_future<Compiled> compiled_;
  mutable std::once_flag loaded_;
  mutable cudaLibrary_t library_ = nullptr;
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_COMPILING_KERNEL_LIBRARY_H_
