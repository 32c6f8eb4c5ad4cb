#include "common/config/algorithm_defaults.h"

#include <algorithm>

#include "common/config/config_keys.h"
#include "common/config/yaml_value.h"

namespace hogpen {

const std::vector<AlgorithmDefault>& AlgorithmDefaults() {
  constexpr AlgorithmKind kPpo = AlgorithmKind::kPpo;
  constexpr AlgorithmKind kDqn = AlgorithmKind::kDqn;
  constexpr AlgorithmKind kSac = AlgorithmKind::kSac;
  static const std::vector<AlgorithmDefault> kDefaults = {
      {kPpo, "learn.update", "sync"},
      {kPpo, "learn.learning_rate", "0.0005"},
      {kPpo, "learn.optimizer_eps", "1.0e-05"},
      {kPpo, "learn.total_envs", "32"},
      {kPpo, "learn.rollout", "128"},
      {kPpo, "learn.minibatches", "16"},
      {kPpo, "learn.epochs", "10"},
      {kPpo, "learn.max_grad_norm", "0.5"},
      {kPpo, "learn.entropy_weight", "0.003"},
      {kPpo, "learn.normalize.advantages", "true"},
      {kPpo, "learn.init", "orthogonal"},
      {kPpo, "eval.every", "50000"},
      {kDqn, "learn.learning_rate", "0.0005"},
      {kDqn, "learn.total_envs", "8"},
      {kDqn, "learn.target_every", "125"},
      {kDqn, "learn.epsilon.steps", "20000"},
      {kDqn, "learn.replay.batch", "128"},
      {kDqn, "learn.replay.updates_per_step", "0.5"},
      {kDqn, "eval.every", "5000"},
      {kSac, "learn.learning_rate", "0.0003"},
      {kSac, "learn.total_envs", "4"},
      {kSac, "learn.max_grad_norm", "none"},
      {kSac, "learn.tau", "0.005"},
      {kSac, "eval.every", "5000"},
  };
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
    const bool splits = config.learn.update == UpdateMode::kSync || config.learn.replays();
    if (path == "learn.total_envs" && (config.origins.contains("learn.envs") || !splits)) continue;
    std::ranges::find(Keys(), path, &Key::path)
        ->read(config, YamlValue::ParseArgument(value, "default", path));
  }
}

}  // namespace hogpen
