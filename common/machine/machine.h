// What this machine, or this container, offers a run.
#ifndef HOGPEN_COMMON_MACHINE_MACHINE_H_
#define HOGPEN_COMMON_MACHINE_MACHINE_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace hogpen {

struct GpuFacts {
  int architecture = 0;  // 90 for compute capability 9.0.
  size_t memory_bytes = 0;
};

struct Machine {
  std::string cpu;
  int cores = 1;               // The lesser of the affinity mask and the control group's quota.
  int allowed_cores = 1;       // In the affinity mask.
  int64_t memory_bytes = 0;    // The lesser of the installed memory and the control group's limit.
  int64_t cache_bytes = 0;     // The largest CPU cache; 0 if unknown.
  bool bfloat16 = false;       // Whether the CPU has AVX-512 BF16, as every one with AMX does.
  bool fast_bfloat16 = false;  // Whether its products are faster than float32's.
  std::string kernel;
  std::vector<std::string> gpus;
  std::string why_no_gpu;
  bool has_gpu_driver = false;
  std::vector<GpuFacts> gpu_facts;  // Of each, if they are known.
  std::string why_no_compiler;      // Of kernels for them.
};

// With `probe_gpus` the driver is asked from a short-lived child, so that the caller has not
// touched CUDA and can still fork. Call it before starting any thread.
Machine DescribeMachine(bool probe_gpus);

// Lets this process, and any that it forks, multiply tiles of bfloat16 with AMX. False if the
// processor or the system cannot.
bool EnableAmx();

struct ControlGroupLimits {
  std::optional<double> cores;
  std::optional<double> memory_bytes;
};

// The tightest limits on this process and its ancestors' groups, for cgroup v1 and v2. `root` is
// where to look for proc/ and sys/.
ControlGroupLimits ReadControlGroupLimits(const std::filesystem::path& root = "/");

}  // namespace hogpen

#endif  // HOGPEN_COMMON_MACHINE_MACHINE_H_
