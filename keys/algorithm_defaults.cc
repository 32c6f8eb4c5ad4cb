#include "keys/algorithm_defaults.h"

#include <algorithm>
#include <stdexcept>

#include "algorithms/registry.h"
#include "common/config/yaml_value.h"
#include "keys/key_lookup.h"

namespace hogpen {
namespace {

void SetDefault(const std::string& path, const std::string& value, Config& config) {
  FindKey(path)->read(config, YamlValue::ParseArgument(value, "default", path));
}

}  // namespace

const std::vector<AlgorithmDefault>& AlgorithmDefaults() {
  static const std::vector<AlgorithmDefault> kDefaults = [] {
    std::vector<AlgorithmDefault> all;
    for (const Algorithm& algorithm : Algorithms()) {
      for (const auto& [key, value] : algorithm.defaults)
        all.push_back({algorithm.name, key, value});
    }
    return all;
  }();
  return kDefaults;
}

void ApplyAlgorithmDefaults(Config& config) {
  if (config.task != TaskKind::kLearn) return;
  if (!config.learn.algorithm) config.learn.algorithm = LearnSettings().algorithm;
  for (const auto& [algorithm, path, value] : AlgorithmDefaults()) {
    if (algorithm != config.learn.algorithm || config.Settled(path)) continue;
    // Only one batch or one replay can be split over any number of actors without changing what is
    // learned.
    const bool splits = config.learn.update == UpdateMode::kSync || Replays(config);
    if (path == "learn.total_envs" && (config.origins.contains("learn.envs") || !splits)) continue;
    SetDefault(path, value, config);
  }
}

void ApplySuitedDefaults(const Defaults& defaults, Config& config) {
  for (const auto& [path, value] : defaults) {
    if (std::ranges::count(kSuitedKeys, path) == 0)
      throw std::logic_error(path + " is missing from kSuitedKeys");
    // Whoever says how often to evaluate means it.
    if (config.Settled(path) || (path == "eval.growth" && config.Settled("eval.every"))) continue;
    if (path == "learn.total_envs" && config.origins.contains("learn.envs")) continue;
    SetDefault(path, value, config);
  }
}

}  // namespace hogpen
