// Whether a replay's values are numbers, or distributions over bins.
#ifndef HOGPEN_LEARNER_PLANNING_RESOLVE_BINS_H_
#define HOGPEN_LEARNER_PLANNING_RESOLVE_BINS_H_

#include <string>
#include <vector>

#include "common/config/config.h"
#include "envs/registry.h"

namespace hogpen {

// After learn.normalize.rewards is known.
void ResolveBins(Config& config, const EnvironmentKind& environment,
                 std::vector<std::string>& notes);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_PLANNING_RESOLVE_BINS_H_
