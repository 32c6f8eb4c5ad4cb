// The settings for an environment's several agents, and for self-play.
#ifndef HOGPEN_LEARNER_PLANNING_RESOLVE_AGENTS_H_
#define HOGPEN_LEARNER_PLANNING_RESOLVE_AGENTS_H_

#include <string>
#include <vector>

#include "common/config/config.h"
#include "envs/vector_environment.h"

namespace hogpen {

// Throws UsageError. It needs the algorithm and learn.masks resolved.
void ResolveAgents(Config& config, const EnvironmentKind& environment,
                   std::vector<std::string>& notes);
}  // namespace hogpen

#endif  // HOGPEN_LEARNER_PLANNING_RESOLVE_AGENTS_H_
