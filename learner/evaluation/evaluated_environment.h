// An environment that evaluations play.
#ifndef HOGPEN_LEARNER_EVALUATION_EVALUATED_ENVIRONMENT_H_
#define HOGPEN_LEARNER_EVALUATION_EVALUATED_ENVIRONMENT_H_

#include <string>

#include "common/config/config.h"
#include "envs/vector_environment.h"

namespace hogpen {

struct EvaluatedEnvironment {
  std::string name;  // In eval.envs, or empty for the one that is trained on.
  Config config;     // The run's, but for the keys of its environment.
  EnvironmentKind kind;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_EVALUATION_EVALUATED_ENVIRONMENT_H_
