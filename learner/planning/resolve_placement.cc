#include "learner/planning/resolve_placement.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "actors/device_learner.h"
#include "engines/registry.h"

namespace hogpen {
namespace {

using Notes = std::vector<std::string>;

// A launch costs as much as stepping so many environments that are C++ headers.
constexpr int kHeaderEnvsPerActor = 256;

// Each of these three completes a sentence, or is empty.
std::string WhyNoDeviceBatch(const Config& config) {
  if (!config.device->gpu) return "the device is the CPU";
  if (config.engine != EngineKind::kFused) return "the engine is torch";
  if (config.learn.update != UpdateMode::kSync) return "learn.update is not sync";
  if (config.learn.target_every) return "there is a target network";
  if (config.sits_out) return "the environment's agents may sit steps out";
  if (config.rank.count > 1) return "there are several ranks";
  return config.actors.layout == LayoutKind::kServer ? "the layout is server" : "";
}

std::string WhyNotFedOnGpu(const Config& config, const EnvironmentKind& environment) {
  if (environment.gpu != config.device->index)
    return fmt::format("its arrays are on cuda:{}, and the model is not", *environment.gpu);
  const auto can_stay = [&](const Leaf& leaf) {
    return leaf.kind == LeafKind::kBox || (leaf.in_mask && config.learn.masks == true);
  };
  return std::ranges::all_of(environment.observations.leaves(), can_stay)
             ? ""
             : "a part of its observation is not a Box";
}

std::string WhyNotOnDevice(const Config& config, const EnvironmentKind& environment,
                           const Architecture& architecture, const GivenPlacement& given) {
  if (!environment.device_source && !environment.gpu)
    return "the environment is neither a C++ header nor a vector with arrays on a GPU";
  if (std::string why = WhyNoDeviceBatch(config); !why.empty()) return why;
  if (given.actors > 1) return "actors.count is above 1";
  if (*config.learn.overlap) return "learn.overlap is on";
  if (environment.gpu) return WhyNotFedOnGpu(config, environment);
  if (environment.observations.leaves()[0].type == ColumnType::kUint8 &&
      architecture.input().type != InputType::kUint8) {
    return "its pixels are normalised";
  }
  return "";
}

void ResolveEnvironmentDevice(Config& config, const EnvironmentKind& environment,
                              const Architecture& architecture, const GivenPlacement& given,
                              Notes& notes) {
  std::optional<EnvironmentDevice>& place = config.learn.env_device;
  config.simulates_on_gpu = environment.gpu.has_value();
  if (place == EnvironmentDevice::kCpu) return;
  std::string why = WhyNotOnDevice(config, environment, architecture, given);
  if (why.empty() && !environment.gpu) why = WhyNotCompiled(*environment.device_source);
  if (place && !why.empty()) {
    config.Refuse("learn.env_device", "the environments cannot step on a GPU, as " + why +
                                          (why.ends_with('\n') ? "" : "; ") +
                                          "use learn.env_device=auto");
  }
  if (!place && environment.gpu) {
    notes.push_back(
        why.empty()
            ? "learn.env_device: auto chose cuda, so observations stay on the GPU"
            : "learn.env_device: auto chose cpu, so observations are copied to the host, as " +
                  why);
  } else if (!place && config.device->gpu && environment.device_source) {
    notes.push_back(
        why.empty() ? "learn.env_device: auto chose cuda, so that whole iterations run on the GPU"
                    : "learn.env_device: auto chose cpu, as " + why);
  }
  place = why.empty() ? EnvironmentDevice::kCuda : EnvironmentDevice::kCpu;
}

// A file's settings for a GPU give way where it runs elsewhere: by "auto", or by an override.
void RequireGpuSettings(Config& config, const GivenPlacement& given, Notes& notes) {
  LearnSettings& learn = config.learn;
  const bool moved = (given.any_device && !config.device->gpu) || config.rank.count > 1 ||
                     std::ranges::any_of(std::array{"device", "engine", "model", "actors.layout"},
                                         [&](const char* key) { return config.Overridden(key); });
  const auto give_up = [&](const std::string& key, const std::string& problem,
                           const char* instead) {
    if (!moved || config.Overridden(key))
      config.Refuse(key, fmt::format("{}; use {}={}", problem, key, instead));
    // The run's config.yaml cannot tell the override from the rest, and would be refused.
    if (!given.any_device || config.device->gpu || config.rank.count > 1) config.given.erase(key);
    notes.push_back(fmt::format("{} is {} here: {}", key, instead, problem));
  };
  if (learn.precision == Precision::kBfloat16 &&
      !(config.device->gpu && config.engine == EngineKind::kFused)) {
    give_up("learn.precision", "training in bfloat16 needs the fused engine on a GPU", "float32");
    learn.precision = Precision::kFloat32;
  }
  if (learn.update == UpdateMode::kSync && *learn.overlap && !HasDeviceBatch(config)) {
    const std::string why = WhyNoDeviceBatch(config);
    give_up(
        "learn.overlap",
        "sync holds actors during updates, as " + (why.empty() ? "the layout is processes" : why),
        "false");
    learn.overlap = false;
  }
  // PPO's ratio starts at 1 only if acting rounds as training does.
  if (given.any_precision) config.precision = learn.precision;
}

}  // namespace

void ForgetTheGpu(Config& config, const Machine& machine, Notes& notes) {
  const bool on_gpu = config.device ? config.device->gpu : !machine.gpus.empty();
  if (config.task != TaskKind::kLearn || !config.Overridden("device") || on_gpu) return;
  std::vector<const char*> keys;
  const auto forget = [&](auto& value, const char* key) {
    if (!value || config.Overridden(key)) return;
    value.reset();
    keys.push_back(key);
  };
  LearnSettings& learn = config.learn;
  if (learn.precision == Precision::kBfloat16 && config.precision == learn.precision &&
      config.origins.contains("precision")) {
    forget(config.precision, "precision");
  }
  if (config.actors.layout == LayoutKind::kStreams) {
    forget(config.actors.layout, "actors.layout");
    forget(config.actors.pin, "actors.pin");
  }
  if (learn.env_device == EnvironmentDevice::kCuda) {
    forget(learn.env_device, "learn.env_device");
    // Without a total, it decides the number of environments.
    if (learn.total_envs) forget(config.actors.count, "actors.count");
  }
  if (keys.empty()) return;
  notes.push_back(fmt::format("these are auto here, as the file has them for a GPU: {}",
                              fmt::join(keys, ", ")));
}

std::optional<int> ResolvePlacement(Config& config, const EnvironmentKind& environment,
                                    const Architecture& architecture, const Machine& machine,
                                    const GivenPlacement& given, Notes& notes) {
  // Without a total, the number of actors decides that of the environments.
  const GivenPlacement fixed{.actors = config.learn.total_envs || config.learn.env_device
                                           ? given.actors
                                           : config.actors.count};
  ResolveEnvironmentDevice(config, environment, architecture, fixed, notes);
  RequireGpuSettings(config, given, notes);
  if (fixed.actors) return std::nullopt;
  // Several simulators would take turns at their GPU.
  if (config.learn.env_device == EnvironmentDevice::kCuda || environment.gpu) return 1;
  if (!HasDeviceBatch(config) || !config.learn.total_envs) return std::nullopt;
  const int each = environment.device_source ? kHeaderEnvsPerActor : 1;
  return std::clamp(*config.learn.total_envs / each, 1, machine.cores);
}

}  // namespace hogpen
