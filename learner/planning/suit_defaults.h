// Fits an algorithm's defaults to the environment, the model, the device and the budget.
#ifndef HOGPEN_LEARNER_PLANNING_SUIT_DEFAULTS_H_
#define HOGPEN_LEARNER_PLANNING_SUIT_DEFAULTS_H_

#include <string>
#include <vector>

#include "common/config/config.h"
#include "common/machine/machine.h"
#include "envs/vector_environment.h"
#include "models/graph/architecture.h"

namespace hogpen {

// Of training on one row. It is a guess for a model that only the torch engine runs.
double OperationsPerRow(const Architecture& model);

// The algorithm, the device and `stop` are resolved. Without a replay, it changes nothing if one of
// kBatchKeys was given, or kept from an earlier launch.
void SuitDefaults(Config& config, const EnvironmentKind& environment, const Architecture& model,
                  const Machine& machine, std::vector<std::string>& notes);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_PLANNING_SUIT_DEFAULTS_H_
