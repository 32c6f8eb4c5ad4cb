// From `model`, `weights` and `engine` to a model that suits the task, and what computes it.
#ifndef HOGPEN_LEARNER_PLANNING_RESOLVE_MODEL_H_
#define HOGPEN_LEARNER_PLANNING_RESOLVE_MODEL_H_

#include <memory>
#include <string>
#include <vector>

#include "actors/tasks/task.h"
#include "common/config/config.h"
#include "common/machine/machine.h"
#include "learner/planning/file_model.h"
#include "models/graph/architecture.h"

namespace hogpen {

struct ResolvedModel {
  Architecture architecture;
  std::shared_ptr<const ModelOrigin> origin;
};

// Throws UsageError if the model cannot serve the task. It forks to look into TorchScript, so call
// it before starting any thread.
ResolvedModel ResolveModel(Config& config, const Task& task, std::vector<std::string>& notes);

// And the precision of acting. The device is resolved.
void ResolveEngine(Config& config, const Architecture& architecture, const Machine& machine,
                   std::vector<std::string>& notes);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_PLANNING_RESOLVE_MODEL_H_
