// Kernel launches that have been recorded for a gang to run: see gpu/gang.h.
#ifndef HOGPEN_GPU_TAPE_H_
#define HOGPEN_GPU_TAPE_H_

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "gpu/cuda_memory.h"
#include "gpu/launch.h"

namespace hogpen::gpu {

struct Tape {
  static constexpr int64_t kAlignment = 16;

  // Tapes with equal launches differ only in their arguments, and can run as one.
  struct Launch {
    auto operator<=>(const Launch&) const = default;

    const void* kernel = nullptr;
    LaunchShape shape;
    int64_t offset = 0;  // Of its argument.
  };

  void Add(const void* kernel, const LaunchShape& shape, const void* argument, size_t bytes) {
    launches.push_back({kernel, shape, std::ssize(arguments)});
    const auto* const first = static_cast<const std::byte*>(argument);
    arguments.insert(arguments.end(), first, first + bytes);
    arguments.resize(RoundUp(std::ssize(arguments), kAlignment));
  }

  std::vector<Launch> launches;
  std::vector<std::byte> arguments;
  // The arguments of a tape that runs many times. Any other tape's are uploaded when it runs.
  std::optional<DeviceMemory> uploaded;
};

}  // namespace hogpen::gpu

#endif  // HOGPEN_GPU_TAPE_H_
