// NVIDIA's libraries that are loaded only when a run needs them.
#ifndef HOGPEN_GPU_COMPILING_NVIDIA_LIBRARY_H_
#define HOGPEN_GPU_COMPILING_NVIDIA_LIBRARY_H_

#include <string>

namespace hogpen::gpu {

// For good. It is beside the build's PyTorch, in the system, or in the folder lib of that Python
// package. Null if it is in none of them.
void* LoadNvidiaLibrary(const std::string& file, const std::string& package);

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_COMPILING_NVIDIA_LIBRARY_H_
