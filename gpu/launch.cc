#include "gpu/launch.h"

#include <algorithm>

#include "gpu/gang_member.h"

namespace hogpen::gpu {

bool LaunchesInGang() { return GangMember::Recording() != nullptr; }

void LaunchKernel(const void* kernel, const LaunchShape& shape, const void* argument, size_t bytes,
                  cudaStream_t stream) {
  GangMember* const member = GangMember::Recording();
  member != nullptr ? member->Launch(kernel, shape, argument, bytes)
                    : LaunchOnStream(kernel, shape, argument, bytes, stream);
}

GpuLimits CurrentLimits() {
  GpuLimits limits = LimitsOfGpu();
  if (const GangMember* const member = GangMember::Entered()) {
    limits.processors = std::max(1, limits.processors / member->runs());
    limits.in_gang = true;
  }
  return limits;
}

}  // namespace hogpen::gpu
