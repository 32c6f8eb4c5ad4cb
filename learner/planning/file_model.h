// From a model's file to an architecture that has the task's heads.
#ifndef HOGPEN_LEARNER_PLANNING_FILE_MODEL_H_
#define HOGPEN_LEARNER_PLANNING_FILE_MODEL_H_

#include <string>
#include <vector>

#include "actors/tasks/task.h"
#include "common/config/config.h"
#include "models/files/safetensors.h"
#include "models/graph/architecture.h"

namespace hogpen {

// What was read from the user's files. They are read once, so a later change reaches no run.
struct ModelOrigin {
  std::string graph_file;  // The bytes of the model's file, unless it is a script.
  TensorFile from_model;   // These two hold only tensors that the architecture has.
  TensorFile from_weights;
};

// Resolves append_head and learn.value_network. Throws UsageError if the model cannot serve.
Architecture ReadFileModel(Config& config, const Task& task, ModelOrigin& origin,
                           std::vector<std::string>& notes);

// The tensors of `weights` that the architecture has. Throws UsageError if any is missing.
TensorFile ReadWeights(const Config& config, const Architecture& architecture,
                       std::vector<std::string>& notes);

bool WantsValueNetwork(const Config& config, const std::vector<Head>& heads);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_PLANNING_FILE_MODEL_H_
