// The task `learn`: the one loop that runs any algorithm's program.
#ifndef HOGPEN_LEARNER_LOOP_LEARN_H_
#define HOGPEN_LEARNER_LOOP_LEARN_H_

#include <memory>

#include "actors/tasks/task.h"
#include "algorithms/algorithm.h"
#include "envs/vector_environment.h"

namespace hogpen {

// How a resolved run's model meets its environment. Throws UsageError if no policy fits the spaces.
ModelInterface InterfaceOf(const Config& config, const EnvironmentKind& environment);

// All of a resolved run's settings that its algorithm may depend on.
Problem ProblemOf(const Config& config, const Distribution& policy, Architecture model);
// The algorithm's, with the user's own code if there is any.
Program BuildProgram(const Config& config, Problem problem);

// `config` has its learning resolved.
std::unique_ptr<Task> MakeLearnTask(const Config& config, EnvironmentKind environment);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_LOOP_LEARN_H_
