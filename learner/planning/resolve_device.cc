#include "learner/planning/resolve_device.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "algorithms/registry.h"
#include "common/config/config_names.h"
#include "learner/planning/plan_loop.h"
#include "learner/planning/resolve_placement.h"
#include "learner/planning/suit_defaults.h"

namespace hogpen {
namespace {

// Operations of training on one row, from which a GPU pays for the trip that each step then makes
// to it: with the batch kept there, and with the batch on the host.
constexpr double kWorthFeeding = 3e5;
constexpr double kWorthCopying = 3e7;
// About what a core sustains in training, and what starting on a GPU takes.
constexpr double kCoreOperationsPerSecond = 5e10;
constexpr double kGpuStartSeconds = 3;

// The oldest compute capabilities: of CUDA 13, and with the fused engine's tensor core
// instructions.
constexpr int kOldestGpu = 75;
constexpr int kOldestFusedGpu = 80;

// Empty, or the end of a sentence.
std::string WhyTooOld(const Machine& machine, size_t index, int oldest) {
  if (index >= machine.gpu_facts.size() || machine.gpu_facts[index].architecture >= oldest)
    return "";
  return fmt::format("{} has compute capability {:.1f}, and it takes {:.1f} or more",
                     machine.gpus[index], machine.gpu_facts[index].architecture / 10.0,
                     oldest / 10.0);
}

bool AsksForGpu(const Config& config) {
  const LearnSettings& learn = config.learn;
  return config.task == TaskKind::kInfer || config.actors.layout == LayoutKind::kStreams ||
         config.precision == Precision::kBfloat16 || learn.precision == Precision::kBfloat16 ||
         learn.env_device == EnvironmentDevice::kCuda ||
         (learn.update == UpdateMode::kSync && learn.overlap == true);
}

// Of the updates alone, with the defaults that the run would have there.
double SecondsOnCpu(Config config, const EnvironmentKind& environment, const Architecture& model,
                    const Machine& machine) {
  const double limit = config.stop.seconds.value_or(INFINITY);
  if (!config.stop.steps) return limit;
  config.device = DeviceSetting{};
  std::vector<std::string> notes;
  SuitDefaults(config, environment, model, machine, notes);
  const LearnSettings& learn = config.learn;
  const int64_t envs = learn.total_envs.value_or(learn.envs);
  const int64_t rows =
      Replays(config) ? learn.replay.batch : envs * learn.rollout / learn.minibatches;
  const int cores =
      std::min(machine.cores,
               CoresForUpdate(model, static_cast<int>(std::clamp<int64_t>(rows, 1, 1 << 20))));
  return std::min(limit, CoreSeconds(config, model) / cores);
}

// Empty, or the end of a sentence.
std::string WhySoonerOnCpu(const Config& config, const std::optional<EnvironmentKind>& environment,
                           const Architecture& model, const Machine& machine) {
  if (AsksForGpu(config) || (environment && environment->gpu)) return "";
  const Placement placement =
      environment ? ForeseePlacement(config, *environment, model, machine) : Placement();
  // A replay has few environments, and its small updates follow each other closely.
  const bool all_on_gpu = placement.environments == Placement::kPlayedOnGpu && !Replays(config);
  if (!all_on_gpu &&
      OperationsPerRow(model) < (placement.batch_on_gpu ? kWorthFeeding : kWorthCopying))
    return "a model this small gains nothing from a GPU";
  // Ranks must all choose alike, whatever their cores.
  if (placement.batch_on_gpu && config.rank.count == 1 &&
      SecondsOnCpu(config, *environment, model, machine) < kGpuStartSeconds)
    return "the run is too short to make up for a GPU's start";
  return "";
}

}  // namespace

double CoreSeconds(const Config& config, const Architecture& model) {
  const LearnSettings& learn = config.learn;
  const double uses =
      Replays(config) ? learn.replay.updates_per_step * learn.replay.batch : learn.epochs;
  const double steps = config.stop.steps ? static_cast<double>(*config.stop.steps) : INFINITY;
  return steps * uses * OperationsPerRow(model) / kCoreOperationsPerSecond;
}

void ResolveDevice(Config& config, const Machine& machine, std::vector<std::string>& notes) {
  const bool has_gpu = !machine.gpus.empty();
  // PyTorch for CUDA comes with a compiler, so without one there is no `torch` engine to choose.
  const bool compiles = config.engine != EngineKind::kTorch;
  const std::string why_no_kernels = compiles ? machine.why_no_compiler : "";
  if (!config.device) {
    std::string why = has_gpu ? WhyTooOld(machine, 0, kOldestGpu) : machine.why_no_gpu;
    if (why.empty()) why = why_no_kernels;
    config.device = DeviceSetting{.gpu = has_gpu && why.empty()};
    if (!why.empty() && (machine.has_gpu_driver || config.origins.contains("device")))
      notes.push_back("device: auto fell back to the CPU, as " + why);
  }
  if (!config.device->gpu) {
    if (config.precision != Precision::kBfloat16 || machine.bfloat16) return;
    config.Refuse("precision",
                  "precision bfloat16 needs a GPU, or a CPU with AVX-512 BF16 or AMX; use "
                  "precision=float32 or auto");
  }
  if (!has_gpu) {
    config.Refuse("device", fmt::format("device {} needs a GPU, but {}; use device=cpu or auto",
                                        NameOf(*config.device), machine.why_no_gpu));
  }
  if (std::cmp_greater_equal(config.device->index, machine.gpus.size())) {
    config.Refuse("device", fmt::format("there is no device {}; the last GPU here is cuda:{}",
                                        NameOf(*config.device), machine.gpus.size() - 1));
  }
  int& index = config.device->index;
  index = (index + config.rank.local_index) % static_cast<int>(machine.gpus.size());
  if (const std::string why = WhyTooOld(machine, index, kOldestGpu); !why.empty()) {
    config.Refuse("device", "this GPU is too old: " + why + "; use device=cpu");
  }
  if (!why_no_kernels.empty())
    config.Refuse("device",
                  "the fused engine compiles its kernels for the GPU, but " + why_no_kernels);
}

void WeighTheGpu(Config& config, const std::optional<EnvironmentKind>& environment,
                 const Architecture& model, const Machine& machine,
                 std::vector<std::string>& notes) {
  const std::string why = WhySoonerOnCpu(config, environment, model, machine);
  if (!why.empty()) config.device = DeviceSetting{};
  notes.push_back(why.empty() ? "device: auto chose cuda, as there is a GPU"
                              : "device: auto chose the CPU, as " + why);
}

void ChooseEngineForOldGpu(Config& config, const Machine& machine,
                           std::vector<std::string>& notes) {
  if (!config.device->gpu) return;
  const std::string why = WhyTooOld(machine, config.device->index, kOldestFusedGpu);
  if (why.empty() || config.engine == EngineKind::kTorch) return;
  if (config.engine) {
    config.Refuse("engine",
                  "the fused engine cannot run here: " + why + "; use engine=torch or auto");
  }
  config.engine = EngineKind::kTorch;
  notes.push_back("engine: auto chose torch, as fused cannot run here: " + why);
}

}  // namespace hogpen
