// CUDA's status codes as exceptions.
#ifndef HOGPEN_GPU_CUDA_ERROR_H_
#define HOGPEN_GPU_CUDA_ERROR_H_

#include <cuda_runtime_api.h>

#include <string>

#include "common/error.h"

namespace hogpen::gpu {

// Unless `status` is success, throws RunError: "cannot <action>: <why>".
inline void Check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  // Left in place, the error would be blamed on the next kernel launch.
  cudaGetLastError();
  throw RunError(std::string("cannot ") + action + ": " +
                 (status == cudaErrorMemoryAllocation
                      ? "out of memory; use fewer actors, smaller batches or a smaller model"
                      : cudaGetErrorString(status)));
}

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_CUDA_ERROR_H_
