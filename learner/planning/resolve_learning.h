// From the `learn` section to settings that suit the environment and the actors.
#ifndef HOGPEN_LEARNER_PLANNING_RESOLVE_LEARNING_H_
#define HOGPEN_LEARNER_PLANNING_RESOLVE_LEARNING_H_

#include <string>
#include <vector>

#include "common/config/config.h"
#include "envs/vector_environment.h"

namespace hogpen {

// All of these throw UsageError. This one comes first: it takes the algorithm's defaults, replaces
// each "auto" that follows from the environment, and gives that its spaces as the model takes them.
void ResolveAlgorithm(Config& config, EnvironmentKind& environment,
                      std::vector<std::string>& notes);

// With the actors resolved: checks that each has environments, and each minibatch has steps.
void CheckBatches(const Config& config);

// With `stop` and all defaults resolved: keeps the run from going on at a learning rate of zero,
// and notes settings that have no effect, such as a replay's start that outlasts the run.
void ResolveSchedule(Config& config, std::vector<std::string>& notes);

// After CheckBatches.
void ResolveSequence(Config& config, bool recurrent, std::vector<std::string>& notes);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_PLANNING_RESOLVE_LEARNING_H_
