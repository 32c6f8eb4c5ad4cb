// A network's generated kernels. Those with the same text are one, and they compile side by side.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_PASS_KERNELS_H_
#define HOGPEN_ENGINES_CUDA_FUSED_PASS_KERNELS_H_

#include <cstddef>
#include <deque>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "gpu/compiling/kernel_library.h"

namespace hogpen::fused {

// One thread uses an instance at a time.
class PassKernels {
 public:
  // `text` defines Run(const RegionPass&). So many `blocks` of `threads` must fit on a processor.
  // Returns the kernel's number.
  size_t Add(std::string text, int blocks, int threads);
  // In the background, after the last has been added. Their texts may use the `definitions`.
  void Compile(const std::string& definitions);
  // For LaunchKernel. It waits for the compiler.
  const void* Find(size_t number) const;

 private:
  struct Kernel {
    const gpu::KernelLibrary* library = nullptr;
    mutable const void* found = nullptr;
  };

  std::map<std::tuple<std::string, int, int>, size_t> numbers_;
  std::deque<gpu::KernelLibrary> libraries_;
  std::vector<Kernel> kernels_;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_PASS_KERNELS_H_
