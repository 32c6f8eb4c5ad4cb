#include "gpu/bus_rate.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <ranges>
#include <vector>

#include "common/clock.h"

namespace hogpen::gpu {
namespace {

// Large enough that starting a copy is under 1% of it.
constexpr size_t kBytes = 64 << 20;
constexpr int kTrials = 5;

// Calls the driver by name, and undoes in reverse order whatever it is told to.
class Driver {
 public:
  Driver() = default;
  Driver(const Driver&) = delete;
  Driver& operator=(const Driver&) = delete;
  // The library stays loaded: CUDA's threads outlive its last call.
  ~Driver() {
    for (const auto& undo : std::views::reverse(undo_)) undo();
  }

  template <typename... Arguments>
  bool Call(const char* name, Arguments... arguments) const {
    void* const function = library_ != nullptr ? dlsym(library_, name) : nullptr;
    return function != nullptr &&
           reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
  }

  template <typename... Arguments>
  void AtEnd(const char* name, Arguments... arguments) {
    undo_.emplace_back([=, this] { Call(name, arguments...); });
  }

 private:
  void* library_ = dlopen("libcuda.so.1", RTLD_NOW);
  std::vector<std::function<void()>> undo_;
};

}  // namespace

std::optional<double> MeasureBusRate(int gpu) {
  int device = 0;
  void* context = nullptr;
  void* host = nullptr;
  uint64_t on_device = 0;
  Driver driver;
  if (!driver.Call("cuInit", 0U) || !driver.Call("cuDeviceGet", &device, gpu) ||
      !driver.Call("cuDevicePrimaryCtxRetain", &context, device)) {
    return std::nullopt;
  }
  driver.AtEnd("cuDevicePrimaryCtxRelease_v2", device);
  if (!driver.Call("cuCtxPushCurrent_v2", context)) return std::nullopt;
  driver.AtEnd("cuCtxPopCurrent_v2", &context);
  if (!driver.Call("cuMemAllocHost_v2", &host, kBytes)) return std::nullopt;
  driver.AtEnd("cuMemFreeHost", host);
  if (!driver.Call("cuMemAlloc_v2", &on_device, kBytes)) return std::nullopt;
  driver.AtEnd("cuMemFree_v2", on_device);

  double best = 0;
  for (int trial = 0; trial < kTrials; ++trial) {
    const double began = Now();
    // From pinned memory, this returns only when the copy is complete.
    if (!driver.Call("cuMemcpyHtoD_v2", on_device, host, kBytes)) return std::nullopt;
    best = std::max(best, kBytes / (Now() - began));
  }
  return best;
}

}  // namespace hogpen::gpu
