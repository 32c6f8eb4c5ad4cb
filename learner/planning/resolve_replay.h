// The settings of the algorithms that have a replay. These throw UsageError.
#ifndef HOGPEN_LEARNER_PLANNING_RESOLVE_REPLAY_H_
#define HOGPEN_LEARNER_PLANNING_RESOLVE_REPLAY_H_

#include <string>
#include <vector>

#include "common/config/config.h"
#include "envs/vector_environment.h"
#include "models/interface/input_spec.h"

namespace hogpen {

// Whether all actions are continuous, and have both bounds.
bool IsBounded(const Space& actions);

// Checks the actions, and sets aside what a file says about rollouts.
void PrepareReplay(Config& config, const EnvironmentKind& environment);

// Once masks and normalisers are resolved.
void ResolveStack(Config& config, const EnvironmentKind& environment,
                  std::vector<std::string>& notes);

// Of the model's input. Refuses what hindsight cannot be combined with.
GoalPlaces GoalsOf(const Config& config, const InputSpec& input);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_PLANNING_RESOLVE_REPLAY_H_
