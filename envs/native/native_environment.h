// What a run knows of a header or a compiled class, beside its EnvironmentKind.
#ifndef HOGPEN_ENVS_NATIVE_NATIVE_ENVIRONMENT_H_
#define HOGPEN_ENVS_NATIVE_NATIVE_ENVIRONMENT_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/kernel_source.h"

namespace hogpen {

struct NativeEnvironment {
  bool from_python = false;
  int64_t state_bytes = 0;
  // What each state starts as, and the tables that all of them read. A header has neither.
  std::span<const std::byte> first_state;
  std::span<const std::byte> constants;
  std::shared_ptr<const void> memory;  // Of those two.
  std::vector<std::string> info;       // The names of its numbers.
  std::vector<std::string> faults;     // What each code means, from 1.
  std::optional<int> identity;         // The observation's column that says which agent it is for.
  // Defines hogpen::DeviceRules, which can be made from the constants, and hogpen::DeviceState.
  KernelSource device_source;
  std::string host_only;  // Unless it is empty: the end of a sentence that says why.
};

}  // namespace hogpen

#endif  // HOGPEN_ENVS_NATIVE_NATIVE_ENVIRONMENT_H_
