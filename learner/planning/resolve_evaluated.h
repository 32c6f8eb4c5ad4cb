// Finds the environments of eval.envs.
#ifndef HOGPEN_LEARNER_PLANNING_RESOLVE_EVALUATED_H_
#define HOGPEN_LEARNER_PLANNING_RESOLVE_EVALUATED_H_

#include <string>
#include <vector>

#include "learner/evaluation/evaluated_environment.h"

namespace hogpen {

// Makes that the configuration's own environment.
void UseEnvironment(const EvalEnvironment& environment, Config& config);

// Without eval.envs it is the `trained` one, which is resolved. Throws UsageError if the model
// could not play one.
std::vector<EvaluatedEnvironment> ResolveEvaluated(Config& config, const EnvironmentKind& trained,
                                                   std::vector<std::string>& notes);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_PLANNING_RESOLVE_EVALUATED_H_
