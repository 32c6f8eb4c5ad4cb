// A BatchEnvironment as a vector: it restarts games, and credits rewards.
#ifndef HOGPEN_ENVS_BATCH_BATCH_VECTOR_H_
#define HOGPEN_ENVS_BATCH_BATCH_VECTOR_H_

#include <optional>
#include <string>

#include "common/config/config.h"
#include "envs/batch/batch_environment.h"
#include "envs/vector_environment.h"

namespace hogpen {

struct BatchSpaces {
  EnvironmentKind kind;         // Without `make`.
  std::optional<int> identity;  // The observation's column that says which agent it is for.
};

// Each `description` is from DescribeBatch.
BatchSpaces SpacesOfBatch(const std::string& description, bool identifies);
// Sets agents.identity, and returns it.
bool ResolveIdentity(const std::string& description, Config& config);

EnvironmentKind BatchKind(const std::string& description, BatchFactory make);
// The same for a run. It resolves agents.identity, and adds that to the observations.
EnvironmentKind BatchKind(const std::string& description, BatchFactory make, Config& config);

}  // namespace hogpen

#endif  // HOGPEN_ENVS_BATCH_BATCH_VECTOR_H_
