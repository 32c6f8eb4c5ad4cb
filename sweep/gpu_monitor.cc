#include "sweep/gpu_monitor.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <sstream>

namespace hogpen {
namespace {

// nvmlMemory_t and nvmlProcessInfo_t, so that building needs no CUDA toolkit.
struct Memory {
  uint64_t total;
  uint64_t free;
  uint64_t used;
};

struct ProcessInfo {
  unsigned pid;
  uint64_t used;
  unsigned gpu_instance;
  unsigned compute_instance;
};

constexpr uint64_t kNotAvailable = ~uint64_t{0};
constexpr unsigned kMaxProcesses = 2048;

}  // namespace

template <typename... Arguments>
bool GpuMonitor::Call(const char* name, Arguments... arguments) const {
  if (library_ == nullptr) return false;
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
  return function != nullptr && function(arguments...) == 0;
}

GpuMonitor::GpuMonitor()
    : library_(dlopen("libnvidia-ml.so.1", RTLD_NOW)), started_(Call("nvmlInit_v2")) {}

GpuMonitor::~GpuMonitor() {
  if (started_) Call("nvmlShutdown");
  if (library_ != nullptr) dlclose(library_);
}

void* GpuMonitor::Device(int index) const {
  std::string name = std::to_string(index);
  // NVML sees every GPU, and CUDA only these.
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    std::istringstream names(visible);
    for (int i = 0; i <= index; ++i) {
      if (!std::getline(names, name, ',')) return nullptr;
    }
  }
  void* device = nullptr;
  unsigned number = 0;
  const bool found = std::istringstream(name) >> number
                         ? Call("nvmlDeviceGetHandleByIndex_v2", number, &device)
                         : Call("nvmlDeviceGetHandleByUUID", name.c_str(), &device);
  return found ? device : nullptr;
}

std::string GpuMonitor::DriverVersion() const {
  std::array<char, 96> version{};
  const bool known = Call("nvmlSystemGetDriverVersion", version.data(), unsigned{version.size()});
  return known ? version.data() : "";
}

std::optional<double> GpuMonitor::DeviceBytes(int index) const {
  void* const device = Device(index);
  Memory memory{};
  if (device == nullptr || !Call("nvmlDeviceGetMemoryInfo", device, &memory)) return std::nullopt;
  return memory.used;
}

std::optional<double> GpuMonitor::ProcessBytes(int index,
                                               const std::vector<pid_t>& processes) const {
  void* const device = Device(index);
  unsigned count = kMaxProcesses;
  std::vector<ProcessInfo> running(count);
  if (device == nullptr ||
      !Call("nvmlDeviceGetComputeRunningProcesses_v3", device, &count, running.data())) {
    return std::nullopt;
  }
  running.resize(count);
  std::optional<double> bytes;
  for (const ProcessInfo& process : running) {
    if (process.used == kNotAvailable || process.used == 0) continue;
    if (std::ranges::count(processes, static_cast<pid_t>(process.pid)) > 0) {
      bytes = bytes.value_or(0) + process.used;
    }
  }
  return bytes;
}

}  // namespace hogpen
