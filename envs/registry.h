// The environments by name.
#ifndef HOGPEN_ENVS_REGISTRY_H_
#define HOGPEN_ENVS_REGISTRY_H_

#include <string>
#include <vector>

#include "common/config.h"
#include "envs/environment.h"

namespace hogpen {

std::vector<std::string> EnvironmentNames();

// The one that `config.env` names. Throws UsageError if there is none.
EnvironmentKind FindEnvironment(const Config& config);

}  // namespace hogpen

#endif  // HOGPEN_ENVS_REGISTRY_H_
