// An environment as a GPU steps it, with a thread for each copy.
#ifndef HOGPEN_COMMON_DEVICE_ENVIRONMENT_H_
#define HOGPEN_COMMON_DEVICE_ENVIRONMENT_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "common/kernel_source.h"

namespace hogpen {

struct DeviceEnvironment {
  KernelSource source;  // Defines hogpen::DeviceSlot: see envs/native/device_slot.h.
  int agents = 1;
  int figures = 0;         // The InfoFigures that it adds to.
  int64_t mask_bytes = 0;  // Of each agent.
  int64_t slot_bytes = 0;  // These two are for each copy.
  int64_t scratch_bytes = 0;
  bool may_fault = false;
  // What each slot starts with, and what all of them read. Either may be empty.
  std::span<const std::byte> first_state;
  std::span<const std::byte> constants;
};

}  // namespace hogpen

#endif  // HOGPEN_COMMON_DEVICE_ENVIRONMENT_H_
