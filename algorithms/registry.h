// The algorithms by name.
#ifndef HOGPEN_ALGORITHMS_REGISTRY_H_
#define HOGPEN_ALGORITHMS_REGISTRY_H_

#include <vector>

#include "algorithms/algorithm.h"
#include "common/config/config.h"

namespace hogpen {

const std::vector<Algorithm>& Algorithms();

// The one that they name, or else the default.
const Algorithm& AlgorithmOf(const LearnSettings& settings);

inline bool Replays(const Config& config) {
  return config.task == TaskKind::kLearn && AlgorithmOf(config.learn).replays;
}

// Whether several ranks make one batch, instead of averaging their weights.
inline bool BatchSpansRanks(const Config& config) {
  return config.rank.count > 1 && config.learn.update == UpdateMode::kSync && !Replays(config);
}

// Whether a module is trained as it acts, without dropout.
inline bool TrainsInEvalMode(const Config& config) {
  return config.task == TaskKind::kLearn && AlgorithmOf(config.learn).proximal;
}

inline bool HasTargetNetwork(const LearnSettings& settings) {
  return settings.target_every || AlgorithmOf(settings).replays;
}

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_REGISTRY_H_
