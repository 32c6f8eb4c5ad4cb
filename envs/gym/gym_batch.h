// A batch whose environments live in a Python worker of its own.
#ifndef HOGPEN_ENVS_GYM_GYM_BATCH_H_
#define HOGPEN_ENVS_GYM_GYM_BATCH_H_

#include <memory>
#include <string>

#include "envs/environment_batch.h"
#include "envs/gym/python_worker.h"

namespace hogpen {

// `setup` is a JSON object with what the worker needs that is the same for every batch.
std::unique_ptr<EnvironmentBatch> MakeGymBatch(const PythonWorker::Launch& launch,
                                               const std::string& setup,
                                               const InputSpec& observation, const BatchSpec& spec);

}  // namespace hogpen

#endif  // HOGPEN_ENVS_GYM_GYM_BATCH_H_
