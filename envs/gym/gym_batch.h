// A batch whose environments live in a Python worker of its own.
#ifndef HOGPEN_ENVS_GYM_GYM_BATCH_H_
#define HOGPEN_ENVS_GYM_GYM_BATCH_H_

#include <memory>
#include <string>

#include "common/worker/python_worker.h"
#include "envs/environment_batch.h"

namespace hogpen {

// What is the same for every batch of one environment.
struct GymRecipe {
  PythonWorker::Launch launch;
  std::string setup;  // A JSON object, for the worker.
  InputSpec observation;
  int64_t last_channels = 1;  // How many lie side by side in each pixel that the worker gives.
};

std::unique_ptr<EnvironmentBatch> MakeGymBatch(const GymRecipe& recipe, const BatchSpec& spec);

}  // namespace hogpen

#endif  // HOGPEN_ENVS_GYM_GYM_BATCH_H_
