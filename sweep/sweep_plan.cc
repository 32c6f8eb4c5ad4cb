#include "sweep/sweep_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "algorithms/registry.h"
#include "common/config/config_names.h"
#include "common/error.h"
#include "engines/torch_wheel.h"
#include "keys/algorithm_defaults.h"
#include "keys/choices.h"
#include "keys/config_keys.h"
#include "keys/config_reader.h"
#include "keys/config_writer.h"
#include "learner/planning/resolve.h"
#include "sweep/gpu_host.h"
#include "sweep/side_by_side.h"

namespace hogpen {
namespace {

// A later setting of a key replaces an earlier one.
std::vector<ListedPoint> Expand(const SweepSettings& sweep) {
  std::vector<ListedPoint> points = sweep.points;
  if (points.empty()) points.emplace_back();
  auto count = static_cast<double>(points.size());
  for (const SweepAxis& axis : sweep.grid) count *= static_cast<double>(axis.values.size());
  if (count > sweep.max_points) {
    throw UsageError(
        fmt::format("{}: this sweep has {:.0f} points, but sweep.max_points is {}; try fewer "
                    "values, or raise it",
                    sweep.place, count, sweep.max_points));
  }
  for (size_t i = 1; sweep.cumulative && i < points.size(); ++i) {
    const std::vector<Setting>& before = points[i - 1].settings;
    points[i].settings.insert(points[i].settings.begin(), before.begin(), before.end());
  }
  for (const SweepAxis& axis : sweep.grid) {
    std::vector<ListedPoint> crossed;
    for (const ListedPoint& point : points) {
      for (const Setting& value : axis.values)
        crossed.emplace_back(point).settings.push_back(value);
    }
    points = std::move(crossed);
  }
  return points;
}

Config Configure(Config config, const ListedPoint& point) {
  for (const Setting& setting : point.settings) ApplySetting(setting, config);
  return config;
}

std::map<std::string, std::string> ChosenWork(const Config& given, const Config& resolved) {
  constexpr std::array kWorkKeys = {"precision", "actors.count", "actors.groups", "learn.overlap",
                                    "learn.warmup_steps"};
  std::map<std::string, std::string> chosen;
  for (const Key& key : Keys()) {
    if (std::ranges::count(kWorkKeys, key.path) == 0 || !key.applies(resolved)) continue;
    if (key.write(given) == "auto") chosen[key.path] = key.write(resolved);
  }
  return chosen;
}

// Gives a point that changes the batch the suited defaults that it would have without that.
void HoldSuitedDefaults(const Config& base, ListedPoint point, const Machine& machine,
                        Config& given) {
  const auto shapes = [](const Setting& setting) {
    return setting.key == "learn.total_envs" || std::ranges::count(kBatchKeys, setting.key) > 0;
  };
  if (given.task != TaskKind::kLearn || AlgorithmOf(given.learn).suit == nullptr ||
      std::erase_if(point.settings, shapes) == 0)
    return;
  try {
    const Config without = Resolve(Configure(base, point), machine).config;
    for (const Setting& setting : SuitedSettings(without, given)) ApplySetting(setting, given);
  } catch (const UsageError&) {
    return;  // It cannot run without them, so there are no other defaults to keep.
  }
}

// `runs` are wanted at once. Returns how many of this point's would fit.
int AddPoint(const Config& base, const SweepSettings& sweep, const ListedPoint& listed,
             const std::vector<std::string>& held, const Machine& machine, int runs,
             SweepPlan& plan) {
  PointResult& point = plan.results.points.emplace_back(PointResult{.name = listed.name});
  std::optional<Config>& resolved = plan.configs.emplace_back();
  Config given = Configure(base, listed);
  std::optional<ConfigFile> stored;
  if (const size_t index = plan.configs.size() - 1; index < held.size() && !held[index].empty()) {
    stored = ParseConfigFile(held[index], "sweep.json");
    if (stored->config.format != Config().format) KeepChoices(*stored, Keep::kLearning, given);
    AdoptKept(given);
  }
  ApplyAlgorithmDefaults(given);
  for (const std::string& key : plan.results.keys) point.settings[key] = ValueOf(given, key);
  Config config;
  int fitting = 0;
  try {
    if (!stored) HoldSuitedDefaults(base, listed, machine, given);
    Plan alone = Resolve(given, machine);
    if (stored) {
      const std::vector<Setting> earlier = SuitedSettings(stored->config, given);
      if (!SameValues(earlier, SuitedSettings(alone.config, given))) {
        for (const Setting& setting : earlier) ApplySetting(setting, given);
        alone = Resolve(given, machine);
      }
    }
    // A sweep that began on the CPU stays there.
    if ((!stored || stored->config.device.value_or(DeviceSetting()).gpu) &&
        GpuHost::TakeOver(given, alone, runs)) {
      AdoptKept(given);
      alone = Resolve(given, machine);
    }
    const bool hosted = runs > 1 && GpuHost::Takes(alone);
    if (hosted) plan.shares_gpu = machine;
    if (const std::optional<int> actors = ActorsWhenSharing(given, alone, runs, hosted)) {
      Config sharing = given;
      ApplySetting({"actors.count", std::to_string(*actors), sweep.place}, sharing);
      alone = Resolve(sharing, machine);
    }
    config = alone.config;
    fitting = hosted ? GpuHost::RunsThatFit(alone) : RunsThatFit(alone);
  } catch (const UsageError& error) {
    point.skipped = error.what();
    return runs;
  }
  point.chosen = ChosenWork(given, config);
  point.actors = *config.actors.count;
  if (sweep.scaling == Scaling::kWeak) {
    if (!config.stop.steps) {
      config.Refuse("stop.steps", "weak scaling gives each actor stop.steps; set stop.steps");
    }
    ApplySetting({"stop.steps", std::to_string(*config.stop.steps * point.actors), sweep.place},
                 config);
  }
  point.oversubscribed = point.actors > machine.cores && config.actors.layout != LayoutKind::kAsync;
  point.target_return = config.stop.mean_return;
  point.config = ToYaml(config);
  resolved = config;
  return fitting;
}

SweepMachine DescribeMachine(const Machine& machine) {
  return {.cpu = machine.cpu,
          .cores = machine.cores,
          .cpu_quota = ReadControlGroupLimits().cores,
          .memory_bytes = machine.memory_bytes,
          .gpus = machine.gpus,
          .versions = {
              {"compiler", __VERSION__}, {"kernel", machine.kernel}, {"torch", TorchVersion()}}};
}

}  // namespace

SweepPlan PlanSweep(const Config& base, const SweepSettings& sweep, const Machine& machine,
                    const std::vector<std::string>& held) {
  if (sweep.place.empty()) {
    base.Refuse("", "there is no sweep section; add one, such as sweep: {actors.count: [1, 2, 4]}");
  }
  SweepPlan plan{.results = {.source = base.source,
                             .task = NameOf(base.task),
                             .repeats = sweep.repeats,
                             .seeds = sweep.seeds,
                             .warmup_seconds = sweep.warmup,
                             .scaling = NameOf(sweep.scaling),
                             .machine = DescribeMachine(machine)}};
  SweepResults& results = plan.results;
  for (const ListedPoint& point : sweep.points) {
    for (const Setting& setting : point.settings) {
      if (std::ranges::count(results.keys, setting.key) == 0) results.keys.push_back(setting.key);
    }
  }
  if (std::ranges::count(sweep.points, "", &ListedPoint::name) > 0) {
    results.label_keys = results.keys;
  }
  for (const SweepAxis& axis : sweep.grid) {
    results.keys.push_back(axis.key);
    results.label_keys.push_back(axis.key);
  }
  const std::vector<ListedPoint> points = Expand(sweep);
  const bool timed = IsTimed(base) || std::ranges::any_of(results.keys, IsAboutSpeed) ||
                     std::ranges::count(results.keys, "task") > 0;
  const int64_t samples = std::ssize(points) * sweep.repeats * sweep.seeds;
  const int runs = static_cast<int>(
      std::min<int64_t>(samples, sweep.parallel.value_or(timed ? 1 : kMostAtOnce)));
  results.parallel = runs;
  for (const ListedPoint& point : points) {
    const int fitting = AddPoint(base, sweep, point, held, machine, runs, plan);
    if (!sweep.parallel) results.parallel = std::min(results.parallel, fitting);
  }
  if (std::ranges::count(results.points, "", &PointResult::skipped) == 0) {
    throw UsageError(results.points.front().skipped + " (no point of this sweep can run here)");
  }
  return plan;
}

SweepPlan PlanSweep(const Config& base, const SweepSettings& sweep,
                    const std::vector<std::string>& held) {
  const bool wants_gpu = std::ranges::any_of(Expand(sweep), [&](const ListedPoint& point) {
    const std::optional<DeviceSetting> device = Configure(base, point).device;
    return !device || device->gpu;
  });
  return PlanSweep(base, sweep, UsableMachine(wants_gpu), held);
}

}  // namespace hogpen
