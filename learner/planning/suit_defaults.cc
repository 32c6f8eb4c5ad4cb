#include "learner/planning/suit_defaults.h"

#include <fmt/format.h>

#include <algorithm>

#include "algorithms/registry.h"
#include "keys/algorithm_defaults.h"
#include "learner/planning/resolve_placement.h"
#include "models/graph/arithmetic.h"

namespace hogpen {
namespace {

Workload::Steps StepsOf(const EnvironmentKind& environment, const Placement& placement) {
  if (environment.gpu) return Workload::kSimulated;
  if (placement.environments == Placement::kPlayedOnGpu) return Workload::kOnGpu;
  if (environment.native) return Workload::kNative;
  return environment.emulated ? Workload::kEmulated : Workload::kCostly;
}

// With learn.envs there are at least so many.
std::optional<int> GivenEnvironments(const Config& config) {
  if (config.Settled("learn.total_envs")) return config.learn.total_envs;
  if (Replays(config) && config.Settled("learn.envs")) return config.learn.envs;
  return std::nullopt;
}

}  // namespace

double OperationsPerRow(const Architecture& model) {
  const double counted = Arithmetic(model).training;
  if (model.foreign() == nullptr) return counted;
  // A weight is multiplied and added once going forward, and twice going back.
  return std::max(counted, 6.0 * static_cast<double>(model.ParameterCount()));
}

void SuitDefaults(Config& config, const EnvironmentKind& environment, const Architecture& model,
                  const Machine& machine, std::vector<std::string>& notes) {
  const auto suit = AlgorithmOf(config.learn).suit;
  if (suit == nullptr || config.learn.update != UpdateMode::kSync) return;
  const Placement placement = ForeseePlacement(config, environment, model, machine);
  const std::optional<SuitedDefaults> suited =
      suit({.steps = StepsOf(environment, placement),
            .preset = config.model ? config.model->preset : "",
            .batch_on_gpu = placement.batch_on_gpu,
            .bfloat16 = placement.batch_on_gpu ||
                        (!config.device->gpu && machine.fast_bfloat16 &&
                         model.foreign() == nullptr && config.engine != EngineKind::kTorch),
            .convolves = model.graph().Find(Operation::kConv) != nullptr,
            .continuous =
                std::ranges::count(environment.actions.leaves(), LeafKind::kBox, &Leaf::kind) > 0,
            .hindsight = config.learn.replay.hindsight != Hindsight::kNone,
            .cores = machine.cores,
            .operations = OperationsPerRow(model),
            .time_limit = environment.time_limit,
            .budget = config.stop.steps,
            .may_end_sooner = config.stop.mean_return || config.stop.seconds,
            .total_envs = GivenEnvironments(config)});
  if (!suited) {
    if (!Replays(config) && !config.Settled("learn.learning_rate"))
      notes.emplace_back("learn: the defaults are those for few steps, or few environments");
    return;
  }
  const auto* const own =
      std::ranges::find_if(kBatchKeys, [&](const char* key) { return config.Settled(key); });
  if (own != kBatchKeys.end() && !Replays(config)) {
    if (!config.Settled("learn.learning_rate")) {
      notes.push_back(fmt::format("learn: the defaults for {} do not apply, as {} is set",
                                  suited->purpose, *own));
    }
    return;
  }
  ApplySuitedDefaults(suited->values, config);
  notes.push_back("learn: the defaults are those for " + suited->purpose);
}

}  // namespace hogpen
