// Turns C++ into code for a GPU, with NVRTC. It does not start CUDA.
#ifndef HOGPEN_GPU_COMPILING_COMPILER_H_
#define HOGPEN_GPU_COMPILING_COMPILER_H_

#include <string>

#include "common/kernel_source.h"

namespace hogpen::gpu {

struct Compiled {
  std::string code;
  std::string obstacle;  // If there is no code: the end of a sentence that says why.
  bool has_compiler = true;
};

// Every function is one of the device's. Of the standard library there is only what
// standard_library.inc has. No multiply-add is fused, so that arithmetic gives the host's bits.
// For a GPU that NVRTC does not know, the code is PTX, which the driver compiles.
Compiled Compile(const KernelSource& source, int architecture);

// Whatever else decides the code.
std::string CompilerIdentity();

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_COMPILING_COMPILER_H_
