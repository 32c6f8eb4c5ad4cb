// A BatchEnvironment as a vector: it restarts games, and credits rewards.
#ifndef HOGPEN_ENVS_BATCH_BATCH_VECTOR_H_
#define HOGPEN_ENVS_BATCH_BATCH_VECTOR_H_

#include <string>

#include "envs/batch/batch_environment.h"
#include "envs/vector_environment.h"

namespace hogpen {

// `description` is from DescribeBatch.
EnvironmentKind BatchKind(const std::string& description, BatchFactory make);

}  // namespace hogpen

#endif  // HOGPEN_ENVS_BATCH_BATCH_VECTOR_H_
