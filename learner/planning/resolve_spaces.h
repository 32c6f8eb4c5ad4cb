// From an environment's spaces to the way that the model takes them.
#ifndef HOGPEN_LEARNER_PLANNING_RESOLVE_SPACES_H_
#define HOGPEN_LEARNER_PLANNING_RESOLVE_SPACES_H_

#include <string>
#include <vector>

#include "common/config/config.h"
#include "envs/vector_environment.h"

namespace hogpen {

// Decides for each part whether it is an image and whether it is standardised, and for each action
// what its bounds stand for. Saved weights have decided already. Throws UsageError if those were
// trained on other spaces, or if bounds can be read in two ways. Needs learn.masks resolved.
void ResolveSpaces(Config& config, EnvironmentKind& environment, std::vector<std::string>& notes);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_PLANNING_RESOLVE_SPACES_H_
