// The algorithms by name.
#ifndef HOGPEN_ALGORITHMS_REGISTRY_H_
#define HOGPEN_ALGORITHMS_REGISTRY_H_

#include <memory>

#include "algorithms/algorithm.h"
#include "algorithms/replay_algorithm.h"
#include "common/config/config.h"

namespace hogpen {

// The one that `settings`, which are resolved, name.
std::unique_ptr<Algorithm> MakeAlgorithm(const LearnSettings& settings, const Distribution& policy);
// For those of LearnSettings::replays().
std::unique_ptr<ReplayAlgorithm> MakeReplayAlgorithm(const LearnSettings& settings,
                                                     const Distribution& policy);

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_REGISTRY_H_
