// Settles how long a teacher acts, and refuses what cannot learn from one.
#ifndef HOGPEN_LEARNER_PLANNING_RESOLVE_DEMONSTRATIONS_H_
#define HOGPEN_LEARNER_PLANNING_RESOLVE_DEMONSTRATIONS_H_

#include <string>
#include <vector>

#include "common/config/config.h"
#include "envs/vector_environment.h"

namespace hogpen {

// `config` has its actors and its batch resolved.
void ResolveDemonstrations(Config& config, const EnvironmentKind& environment,
                           std::vector<std::string>& notes);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_PLANNING_RESOLVE_DEMONSTRATIONS_H_
