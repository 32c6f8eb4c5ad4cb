#include "common/machine/machine.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <fstream>

#include "common/machine/cpu_affinity.h"
#include "common/process/child_process.h"
#include "common/process/shared_memory.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;

std::string CpuName() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "unknown";
}

// The file's number at `index`. Empty for a missing file, and for "max" and -1, which mean no
// limit.
std::optional<double> ReadLimit(const fs::path& file, int index = 0) {
  std::ifstream stream(file);
  double value = 0;
  for (int i = 0; i <= index; ++i) stream >> value;
  return stream && value > 0 ? std::optional(value) : std::nullopt;
}

void Tighten(std::optional<double>& limit, std::optional<double> other) {
  if (other && (!limit || *other < *limit)) limit = other;
}

void TightenFromGroup(const fs::path& group, ControlGroupLimits& limits) {
  const auto ratio = [](std::optional<double> quota, std::optional<double> period) {
    return quota && period ? std::optional(*quota / *period) : std::nullopt;
  };
  Tighten(limits.cores, ratio(ReadLimit(group / "cpu.max"), ReadLimit(group / "cpu.max", 1)));
  Tighten(limits.cores,
          ratio(ReadLimit(group / "cpu.cfs_quota_us"), ReadLimit(group / "cpu.cfs_period_us")));
  Tighten(limits.memory_bytes, ReadLimit(group / "memory.max"));
  Tighten(limits.memory_bytes, ReadLimit(group / "memory.limit_in_bytes"));
}

// As the driver numbers them: CUDA 13.0, and the attributes of a compute capability.
constexpr int kOldestDriver = 13000;
constexpr int kMajor = 75;
constexpr int kMinor = 76;

struct GpuList {
  bool has_driver;
  int version;
  int error;
  int count;
  std::array<std::array<char, 128>, 64> names;
  std::array<GpuFacts, 64> facts;
};

// Uses the driver's own library, which is there whenever a GPU is, so nothing need link CUDA.
void AskDriver(GpuList& list) {
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr) return;
  const auto init = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
  const auto count = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDeviceGetCount"));
  const auto get = reinterpret_cast<int (*)(int*, int)>(dlsym(driver, "cuDeviceGet"));
  const auto name = reinterpret_cast<int (*)(char*, int, int)>(dlsym(driver, "cuDeviceGetName"));
  const auto version = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDriverGetVersion"));
  const auto ask = reinterpret_cast<int (*)(int*, int, int)>(dlsym(driver, "cuDeviceGetAttribute"));
  const auto memory = reinterpret_cast<int (*)(size_t*, int)>(dlsym(driver, "cuDeviceTotalMem_v2"));
  if (memory == nullptr || init == nullptr || count == nullptr || get == nullptr ||
      name == nullptr || version == nullptr || ask == nullptr)
    return;
  list.has_driver = true;
  version(&list.version);
  list.error = init(0);
  if (list.error == 0) list.error = count(&list.count);
  list.count = std::min<int>(list.count, list.names.size());
  for (int i = 0; i < list.count; ++i) {
    int device = 0;
    if (get(&device, i) != 0) continue;
    name(list.names[i].data(), list.names[i].size() - 1, device);
    int major = 0;
    int minor = 0;
    ask(&major, kMajor, device);
    ask(&minor, kMinor, device);
    list.facts[i].architecture = (10 * major) + minor;
    memory(&list.facts[i].memory_bytes, device);
  }
}

void ProbeGpus(Machine& machine) {
  const SharedArray<GpuList> list(1);
  ChildProcess([&] {
    AskDriver(list[0]);
    return 0;
  }).Join();
  machine.has_gpu_driver = list->has_driver;
  if (list->count > 0 && list->version < kOldestDriver) {
    machine.why_no_gpu = "the NVIDIA driver is for CUDA " + std::to_string(list->version / 1000) +
                         "." + std::to_string(list->version % 1000 / 10) +
                         ", and hogpen needs one for 13.0, which is release 580 or newer";
    return;
  }
  for (int i = 0; i < list->count; ++i) {
    machine.gpus.emplace_back(list->names[i].data());
    machine.gpu_facts.push_back(list->facts[i]);
  }
  if (!machine.gpus.empty()) return;
  machine.why_no_gpu = list->has_driver ? "the NVIDIA driver offers no GPU (CUDA status " +
                                              std::to_string(list->error) + ")"
                                        : "no NVIDIA driver is installed";
}

}  // namespace

ControlGroupLimits ReadControlGroupLimits(const fs::path& root) {
  ControlGroupLimits limits;
  std::ifstream groups(root / "proc/self/cgroup");
  // Each line is "id:controllers:path"; v2 has no controllers, and mounts at the top.
  for (std::string line; std::getline(groups, line);) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    fs::path group = root / "sys/fs/cgroup" / line.substr(first + 1, second - first - 1);
    TightenFromGroup(group, limits);
    for (const fs::path& part : fs::path(line.substr(second + 1)).relative_path()) {
      group /= part;
      TightenFromGroup(group, limits);
    }
  }
  return limits;
}

bool EnableAmx() {
  constexpr int kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM, since Linux 5.16.
  constexpr int kTileData = 18;
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx512bf16") && __builtin_cpu_supports("amx-bf16") &&
         syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}

Machine DescribeMachine(bool probe_gpus) {
  Machine machine{.cpu = CpuName()};
  machine.allowed_cores = AllowedCores();
  double cores = machine.allowed_cores;
  auto memory = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  const ControlGroupLimits limits = ReadControlGroupLimits();
  cores = std::min(cores, limits.cores.value_or(cores));
  memory = std::min(memory, limits.memory_bytes.value_or(memory));
  machine.cores = std::max(1, static_cast<int>(std::floor(cores)));
  machine.memory_bytes = static_cast<int64_t>(memory);
  machine.cache_bytes =
      std::max({sysconf(_SC_LEVEL2_CACHE_SIZE), sysconf(_SC_LEVEL3_CACHE_SIZE), 0L});
  machine.bfloat16 = __builtin_cpu_supports("avx512bf16") != 0;
  // AVX-512 BF16 multiplies twice as fast as float32 does on AMD's cores, and slower on Intel's.
  machine.fast_bfloat16 = EnableAmx() || (machine.bfloat16 && __builtin_cpu_is("amd"));
  if (utsname system{}; uname(&system) == 0) machine.kernel = system.release;
  if (probe_gpus) ProbeGpus(machine);
  return machine;
}

}  // namespace hogpen
