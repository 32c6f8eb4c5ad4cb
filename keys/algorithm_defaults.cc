#include "keys/algorithm_defaults.h"

#include <algorithm>

#include "algorithms/registry.h"
#include "common/config/yaml_value.h"
#include "keys/config_keys.h"

namespace hogpen {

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
    if (algorithm != config.learn.algorithm || config.origins.contains(path) ||
        config.kept.contains(path))
      continue;
    // Only one batch or one replay can be split over any number of actors without changing what is
    // learned.
    const bool splits = config.learn.update == UpdateMode::kSync || Replays(config);
    if (path == "learn.total_envs" && (config.origins.contains("learn.envs") || !splits)) continue;
    std::ranges::find(Keys(), path, &Key::path)
        ->read(config, YamlValue::ParseArgument(value, "default", path));
  }
}

}  // namespace hogpen
