// What the kernel of a gang is launched with: see gpu/gang.h.
#ifndef HOGPEN_GPU_GANG_ARGUMENTS_H_
#define HOGPEN_GPU_GANG_ARGUMENTS_H_

#include <cstddef>
#include <cstdint>

#include "common/any_device.h"

namespace hogpen::gpu {

struct GangArguments {
  // The argument that this member would have given to a kernel of its own.
  template <typename Argument>
  HOGPEN_ANY_DEVICE const Argument* Of(unsigned member) const {
    return reinterpret_cast<const Argument*>(tapes[member] + offset);
  }

  const std::byte* const* tapes = nullptr;  // In device memory, as is what they point to.
  int64_t offset = 0;
};

// The argument of the kernel that does a member's copies. Each block takes kBlockBytes.
struct GangCopy {
  static constexpr int64_t kBlockBytes = 16 << 10;

  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  int64_t bytes = 0;
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_GANG_ARGUMENTS_H_
