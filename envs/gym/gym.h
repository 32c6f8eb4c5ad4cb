// The environments of Gymnasium, PettingZoo and EnvPool, and users' own, in Python workers.
// docs/environments.md has the rules.
#ifndef HOGPEN_ENVS_GYM_GYM_H_
#define HOGPEN_ENVS_GYM_GYM_H_

#include "common/config/config.h"
#include "envs/vector_environment.h"

namespace hogpen {

// For a `config.env` that IsPythonEnv. Resolves `config.gym` and `config.agents`, after a look at
// one environment in a worker; a process looks only once at the same one. Throws UsageError if it
// cannot be made or learned.
EnvironmentKind FindGymEnvironment(Config& config);

}  // namespace hogpen

#endif  // HOGPEN_ENVS_GYM_GYM_H_
