// The value of eval.envs.
#ifndef HOGPEN_KEYS_EVAL_ENVS_H_
#define HOGPEN_KEYS_EVAL_ENVS_H_

#include <vector>

#include "keys/config_types.h"

namespace hogpen {

ValueType<std::vector<EvalEnvironment>> EvalEnvironments();

}  // namespace hogpen

#endif  // HOGPEN_KEYS_EVAL_ENVS_H_
