#include "cli/doctor.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gnu/libc-version.h>

#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "cli/terminal.h"
#include "common/error.h"
#include "common/machine/fma_peak.h"
#include "common/machine/machine.h"
#include "engines/registry.h"
#include "engines/torch_wheel.h"
#include "gpu/bus_rate.h"
#include "sweep/gpu_monitor.h"

namespace hogpen {
namespace {

using Advice = std::vector<std::string>;

constexpr double kPeakSeconds = 0.2;
constexpr double kGiB = 1 << 30;

std::string InstructionSets() {
  std::string names = "SSE2";
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) names += ", AVX2";
  if (__builtin_cpu_supports("avx512f")) names += ", AVX-512";
  return names;
}

void ShowCpu(const Machine& machine, Advice& advice) {
  const ControlGroupLimits limits = ReadControlGroupLimits();
  const auto installed = static_cast<int>(std::thread::hardware_concurrency());
  WriteRow("cpu", machine.cpu + "; " + InstructionSets());
  WriteRow("cores",
           fmt::format("{} usable{}", machine.cores,
                       limits.cores ? fmt::format(", under a quota of {:g}", *limits.cores) : ""));
  WriteRow("memory", fmt::format("{:.1f} GiB{}", machine.memory_bytes / kGiB,
                                 limits.memory_bytes == machine.memory_bytes
                                     ? ", which is the control group's limit"
                                     : ""));
  if (machine.cores < installed) {
    advice.push_back(fmt::format("Only {} of {} cores are usable; more actors would only queue.",
                                 machine.cores, installed));
  }
  if (double load = 0; getloadavg(&load, 1) == 1 && load > 0.5 * installed) {
    advice.push_back(fmt::format("The load average is {:.1f}, so timings will be noisy.", load));
  }

  const FmaPeak one = MeasureFmaPeak(1, kPeakSeconds);
  const FmaPeak all = MeasureFmaPeak(machine.cores, kPeakSeconds);
  WriteRow("fma", fmt::format("{:.0f} GFLOP/s on one core and {:.0f} on all, in float32 with {}",
                              one.flops / 1e9, all.flops / 1e9, one.instruction_set));
  if (all.flops < 0.75 * machine.cores * one.flops) {
    advice.push_back(fmt::format(
        "All cores together compute only {:.1f} times as fast as one, as hyperthreads do; expect "
        "no more from adding actors.",
        all.flops / one.flops));
  }
}

void ShowLibraries(const Machine& machine, Advice& advice) {
  WriteRow("system", fmt::format("Linux {}, glibc {}", machine.kernel, gnu_get_libc_version()));
  WriteRow("build",
           fmt::format("compiler {}, {} CUDA", __VERSION__, BuiltWithCuda() ? "with" : "without"));
  try {
    LoadEngine(EngineKind::kTorch, BuiltWithCuda() && !machine.gpus.empty());
    WriteRow("torch", LoadedTorchVersion());
  } catch (const RunError& error) {
    WriteRow("torch", TorchVersion().empty()
                          ? "not in this build"
                          : TorchVersion() + " or newer is wanted, but does not load");
    advice.push_back(std::string("Only engine=fused can run: ") + error.what());
  }
}

void ShowGpus(const Machine& machine, Advice& advice) {
  if (machine.gpus.empty()) return WriteRow("gpu", "none: " + machine.why_no_gpu);
  WriteRow("driver", GpuMonitor().DriverVersion());
  for (int index = 0; index < std::ssize(machine.gpus); ++index) {
    const std::optional<double> bus = gpu::MeasureBusRate(index);
    WriteRow(fmt::format("cuda:{}", index),
             machine.gpus[index] + (bus ? fmt::format("; its bus carries {:.1f} GB/s", *bus / 1e9)
                                        : "; its bus could not be measured"));
  }
  advice.emplace_back(BuiltWithCuda()
                          ? "Runs use the CPU unless they say device: cuda or device: auto."
                          : "To use the GPU, install CUDA 13's nvcc and build again.");
}

}  // namespace

int DoctorCommand() {
  const Machine machine = DescribeMachine(/*probe_gpus=*/true);
  Advice advice;
  ShowCpu(machine, advice);
  ShowGpus(machine, advice);
  ShowLibraries(machine, advice);
  advice.emplace_back("\"hogpen tune CONFIG\" finds the fastest way to run a configuration here.");
  Write("\n");
  for (const std::string& line : advice) WriteRow("advice", line);
  return 0;
}

}  // namespace hogpen
