#include "learner/planning/resolve_placement.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "algorithms/registry.h"
#include "engines/registry.h"
#include "envs/native/device_environment.h"
#include "envs/native/native_environment.h"
#include "learner/planning/plan_loop.h"

namespace hogpen {
namespace {

using Notes = std::vector<std::string>;

// A launch, or a barrier, costs as much as stepping so many environments in native code.
constexpr int kNativeEnvsPerActor = 256;

// Each of these three completes a sentence, or is empty.
std::string WhyNoDeviceBatch(const Config& config, const Architecture& model,
                             const Machine& machine, double replay_bytes) {
  if (!config.device->gpu) return "the device is the CPU";
  if (config.engine != EngineKind::kFused) return "the engine is torch";
  if (config.learn.update != UpdateMode::kSync) return "learn.update is not sync";
  if (config.actors.layout == LayoutKind::kServer) return "the layout is server";
  // The learner sums the ranks' gradients, so the batch has to be in its process.
  if (config.rank.count > 1 && config.actors.layout == LayoutKind::kProcesses)
    return "the layout is processes";
  if (config.caller.batch) return "the caller learns from it";
  if (&model.rewarding() != &model) return "there is a reward of your own";
  if (!Replays(config) && model.training().input().shape != model.input().shape)
    return "your loss takes more of a step than its observation into a layer, or its info";
  if (!Replays(config)) return config.learn.target_every ? "there is a target network" : "";
  if (config.rank.count > 1) return "ranks with a replay average their weights there";
  const size_t gpu = config.device->index;
  const bool fits = gpu >= machine.gpu_facts.size() ||
                    2 * replay_bytes <= static_cast<double>(machine.gpu_facts[gpu].memory_bytes);
  return fits ? "" : "the replay would take over half of the GPU's memory";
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
                           const GivenPlacement& given, const std::string& why_no_batch) {
  if (!config.device->gpu) return why_no_batch;
  if (!environment.native && !environment.gpu)
    return "the environment is no compiled class, C++ header or vector with arrays on a GPU";
  if (!why_no_batch.empty()) return why_no_batch;
  if (config.learn.demonstrations.source) return "demonstrations come from the host";
  if (given.actors > 1) return "actors.count is above 1";
  if (config.learn.overlap == true) return "learn.overlap is on";
  if (environment.gpu) return WhyNotFedOnGpu(config, environment);
  if (config.learn.self_play.enabled) return "a past opponent plays in them";
  return environment.native->host_only;
}

void PlaceEnvironments(Config& config, const EnvironmentKind& environment, std::string why,
                       Placement& placement) {
  std::optional<EnvironmentDevice>& place = config.learn.env_device;
  if (place == EnvironmentDevice::kCpu && why.empty()) why = "learn.env_device is cpu";
  if (why.empty() && !environment.gpu) {
    const bool masks = *config.learn.masks;
    const ObservationEncoder encoder(environment.observations, masks,
                                     *config.learn.normalize.observations);
    why = WhyNotCompiled(ForDevice(environment, encoder, masks).source);
  }
  if (place == EnvironmentDevice::kCuda && !why.empty()) {
    config.Refuse("learn.env_device", "the environments cannot step on a GPU, as " + why +
                                          (why.ends_with('\n') ? "" : "; ") +
                                          "use learn.env_device=auto");
  }
  place = why.empty() ? EnvironmentDevice::kCuda : EnvironmentDevice::kCpu;
  if (!why.empty()) {
    placement.environments_text =
        (environment.gpu ? "on a GPU, with their observations copied to the host, as "
                         : "on the host, as ") +
        why;
  } else if (environment.gpu) {
    placement.environments = Placement::kFedOnGpu;
    placement.environments_text =
        "on the GPU, where their observations stay, as they are arrays there";
  } else {
    placement.environments = Placement::kPlayedOnGpu;
    placement.environments_text = environment.native->from_python
                                      ? "on the GPU, as their class compiles for it"
                                      : "on the GPU, as they are a C++ header that compiles for it";
  }
  if (environment.native && environment.native->from_python)
    placement.environments_text.insert(0, "compiled, ");
}

// Feeders share the memory of one process, so these cannot fill a batch on the GPU.
bool FedByProcesses(const Config& config, const Placement& placement) {
  return placement.environments == Placement::kOnHost &&
         config.actors.layout == LayoutKind::kProcesses;
}

// Without a total, the number of actors decides that of the environments.
std::optional<int> FixedActors(const Config& config, const GivenPlacement& given) {
  return config.learn.total_envs || given.env_device ? given.actors : config.actors.count;
}

// A file's settings for a GPU give way where it runs elsewhere: by "auto", or by an override.
void RequireGpuSettings(Config& config, const Machine& machine, const GivenPlacement& given,
                        const std::string& why_no_batch, Notes& notes) {
  LearnSettings& learn = config.learn;
  const bool moved = (given.any_device && !config.device->gpu) || config.rank.count > 1 ||
                     std::ranges::any_of(std::array{"device", "engine", "model", "actors.layout"},
                                         [&](const char* key) { return config.Overridden(key); });
  const auto give_up = [&](const std::string& key, const std::string& problem,
                           const char* instead) {
    if (!config.Settled(key)) return;
    if (config.origins.contains(key) && (!moved || config.Overridden(key)))
      config.Refuse(key, fmt::format("{}; use {}={}", problem, key, instead));
    // The run's config.yaml cannot tell the override from the rest, and would be refused.
    if (!given.any_device || config.device->gpu || config.rank.count > 1) config.given.erase(key);
    notes.push_back(fmt::format("{} is {} here: {}", key, instead, problem));
  };
  if (learn.precision == Precision::kBfloat16 &&
      !((config.device->gpu || machine.fast_bfloat16) && config.engine == EngineKind::kFused)) {
    give_up("learn.precision",
            config.engine == EngineKind::kFused
                ? "training in bfloat16 needs a GPU, or a CPU where it is "
                  "faster: one with AMX, or one of AMD's with AVX-512 BF16"
                : "training in bfloat16 needs the fused engine, and this run has torch; hogpen "
                  "check with learn.precision=float32 says why",
            "float32");
    learn.precision = Precision::kFloat32;
  }
  if (learn.update == UpdateMode::kSync && *learn.overlap &&
      (!why_no_batch.empty() || config.rank.count > 1)) {
    give_up("learn.overlap",
            "sync holds actors during updates, as " +
                (why_no_batch.empty() ? "there are several ranks" : why_no_batch),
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

Placement ForeseePlacement(Config config, const EnvironmentKind& environment,
                           const Architecture& model, const Machine& machine) {
  if (!config.engine)
    config.engine = model.foreign() != nullptr ? EngineKind::kTorch : EngineKind::kFused;
  const std::string why = WhyNoDeviceBatch(config, model, machine, 0);
  Placement placement;
  if (config.learn.env_device != EnvironmentDevice::kCpu &&
      WhyNotOnDevice(config, environment, {.actors = config.actors.count}, why).empty())
    placement.environments = environment.gpu ? Placement::kFedOnGpu : Placement::kPlayedOnGpu;
  placement.batch_on_gpu = why.empty() && !FedByProcesses(config, placement);
  return placement;
}

Placement ResolvePlacement(Config& config, const EnvironmentKind& environment,
                           const Architecture& model, const Machine& machine, double replay_bytes,
                           const GivenPlacement& given, Notes& notes) {
  Placement placement;
  std::string why = WhyNoDeviceBatch(config, model, machine, replay_bytes);
  PlaceEnvironments(
      config, environment,
      WhyNotOnDevice(config, environment, {.actors = FixedActors(config, given)}, why), placement);
  if (why.empty() && FedByProcesses(config, placement)) why = "the layout is processes";
  placement.batch_on_gpu = why.empty();
  placement.batch_text = !why.empty()
                             ? "on the host, as " + why
                             : "on the GPU, as the fused engine trains all actors' steps together";
  RequireGpuSettings(config, machine, given, why, notes);
  return placement;
}

std::optional<int> ActorsFor(const Placement& placement, const Config& config,
                             const EnvironmentKind& environment, const Architecture& architecture,
                             const Machine& machine, const GivenPlacement& given) {
  if (FixedActors(config, given)) return std::nullopt;
  // Several simulators would take turns at their GPU.
  if (placement.environments != Placement::kOnHost || environment.gpu) return 1;
  // Otherwise the actors compute gradients too.
  if (!config.learn.total_envs || (!placement.batch_on_gpu && !Replays(config)))
    return std::nullopt;
  const int each = environment.native ? kNativeEnvsPerActor : 1;
  const int cores = std::max(1, machine.cores / config.rank.sharing_count);
  const int stepping = std::clamp(*config.learn.total_envs / config.rank.count / each, 1,
                                  placement.batch_on_gpu ? cores : *config.actors.count);
  if (!CanShareReplayUpdates(config) || config.actors.layout == LayoutKind::kAsync) return stepping;
  return std::clamp(CoresForUpdate(architecture, config.learn.replay.batch), stepping, cores);
}

}  // namespace hogpen
