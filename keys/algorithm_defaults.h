// The defaults that depend on the algorithm.
#ifndef HOGPEN_KEYS_ALGORITHM_DEFAULTS_H_
#define HOGPEN_KEYS_ALGORITHM_DEFAULTS_H_

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "algorithms/workload.h"
#include "common/config/config.h"

namespace hogpen {

struct AlgorithmDefault {
  std::string algorithm;
  std::string key;
  std::string value;  // As YAML.
};

const std::vector<AlgorithmDefault>& AlgorithmDefaults();

// Sets the keys of a learning run that were neither given nor kept.
void ApplyAlgorithmDefaults(Config& config);

// The keys whose defaults may depend on the workload.
inline constexpr auto kSuitedKeys =
    std::to_array<std::string_view>({"learn.total_envs",
                                     "learn.rollout",
                                     "learn.minibatches",
                                     "learn.epochs",
                                     "learn.learning_rate",
                                     "learn.schedule",
                                     "learn.clip",
                                     "learn.entropy_weight",
                                     "learn.log_std",
                                     "learn.gamma",
                                     "learn.target_every",
                                     "learn.unit_norm",
                                     "learn.epsilon.steps",
                                     "learn.epsilon.end",
                                     "learn.replay.batch",
                                     "learn.replay.start",
                                     "learn.replay.updates_per_step",
                                     "learn.replay.n_step",
                                     "learn.replay.priority",
                                     "learn.double",
                                     "learn.precision",
                                     "learn.overlap",
                                     "eval.every",
                                     "eval.growth",
                                     "eval.episodes",
                                     "eval.final_episodes",
                                     "eval.workers"});

// Suited values only work together, and whoever gives one of these has another batch in mind.
inline constexpr auto kBatchKeys =
    std::to_array<const char*>({"learn.epochs", "learn.rollout", "learn.envs"});

// Sets those that were neither given nor kept.
void ApplySuitedDefaults(const Defaults& defaults, Config& config);

}  // namespace hogpen

#endif  // HOGPEN_KEYS_ALGORITHM_DEFAULTS_H_
