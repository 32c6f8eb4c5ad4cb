// Links LTO IR into code for a GPU, with nvJitLink. It does not start CUDA.
#ifndef HOGPEN_GPU_COMPILING_LINKER_H_
#define HOGPEN_GPU_COMPILING_LINKER_H_

#include <string>
#include <vector>

#include "gpu/compiling/compiler.h"

namespace hogpen::gpu {

// Optimizes `kernels` and the `files` as one program, so their functions may be inlined.
Compiled Link(const std::string& kernels, const std::vector<std::string>& files, int architecture,
              bool as_ptx);

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_COMPILING_LINKER_H_
