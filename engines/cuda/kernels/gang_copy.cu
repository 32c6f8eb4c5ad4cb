#include <cstdint>

#include "engines/cuda/kernels/block_team.h"
#include "engines/cuda/kernels/gang_copy.h"
#include "engines/cuda/kernels/launch.h"

namespace hogpen::fused {
namespace {

__device__ void CopyBytes(const gpu::GangCopy& job) {
  constexpr int64_t kEach = gpu::GangCopy::kBlockBytes;
  const int64_t first = blockIdx.x * kEach;
  BlockTeam::Copy(job.to + first, job.from + first, Least(job.bytes - first, +kEach));
}

}  // namespace

const void* GangCopier() {
  return reinterpret_cast<const void*>(GangKernel<gpu::GangCopy, CopyBytes, 0, 0>);
}

}  // namespace hogpen::fused
