// CUDA's status codes as exceptions.
#ifndef HOGPEN_GPU_CUDA_ERROR_H_
#define HOGPEN_GPU_CUDA_ERROR_H_

#include <cuda_runtime_api.h>

#include <string>

#include "common/error.h"

namespace hogpen::gpu {

inline std::string Explain(cudaError_t status) {
  const std::string ptx = "the driver has to compile hogpen's kernels for this GPU from PTX, but ";
  switch (status) {
    case cudaErrorMemoryAllocation:
      return "out of memory; use fewer actors, smaller batches or a smaller model";
    case cudaErrorUnsupportedPtxVersion:
      return ptx + "it is older than the CUDA that wrote them; update the NVIDIA driver";
    case cudaErrorJitCompilerNotFound:
      return ptx + "its libnvidia-ptxjitcompiler.so is missing; install the whole driver";
    case cudaErrorJitCompilationDisabled:
      return ptx + "that is turned off; unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT";
    default:
      return cudaGetErrorString(status);
  }
}

// Unless `status` is success, throws RunError: "cannot <action>: <why>".
inline void Check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  // Left in place, the error would be blamed on the next kernel launch.
  cudaGetLastError();
  throw RunError(std::string("cannot ") + action + ": " + Explain(status));
}

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_CUDA_ERROR_H_
