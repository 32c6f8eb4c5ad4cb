// A Gymnasium class that the probe has compiled. Its vectors step with no Python, and only its
// pictures come from a worker.
#ifndef HOGPEN_ENVS_GYM_COMPILED_CLASS_H_
#define HOGPEN_ENVS_GYM_COMPILED_CLASS_H_

#include <nlohmann/json.hpp>

#include "common/worker/python_worker.h"
#include "envs/vector_environment.h"

namespace hogpen {

// Gives `kind` its `native` and its `make`. `compiled` is from the probe, which had this `setup`.
// Throws UsageError if its files cannot be read.
void StepNatively(const nlohmann::json& compiled, const PythonWorker::Launch& launch,
                  nlohmann::json setup, EnvironmentKind& kind);

}  // namespace hogpen

#endif  // HOGPEN_ENVS_GYM_COMPILED_CLASS_H_
