// Kernels that are compiled on first use, and then kept in the user's cache.
#ifndef HOGPEN_GPU_COMPILING_KERNEL_LIBRARY_H_
#define HOGPEN_GPU_COMPILING_KERNEL_LIBRARY_H_

#include <cuda_runtime_api.h>

#include <memory>
#include <string>

#include "gpu/compiling/compiler.h"

namespace hogpen::gpu {

// As Compile. A cache that cannot be written, or is damaged, costs only time.
Compiled CompileOnce(const KernelSource& source, int architecture);

class KernelLibrary {
 public:
  // For the current GPU. It compiles in the background. A process loads each source once and keeps
  // it, so equal kernels have equal addresses.
  explicit KernelLibrary(KernelSource source);
  explicit KernelLibrary(const std::string& code);
  KernelLibrary(const KernelLibrary&) = delete;
  KernelLibrary& operator=(const KernelLibrary&) = delete;
  ~KernelLibrary();

  // One that is extern "C", for LaunchKernel. Throws RunError if the source does not compile.
  const void* Find(const char* name) const;

 private:
  struct Code;

  std::shared_ptr<Code> code_;
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_COMPILING_KERNEL_LIBRARY_H_
