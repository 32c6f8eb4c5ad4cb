// What weights that have been trained expect to observe, which settings left to "auto" keep to.
#ifndef HOGPEN_ENVS_TRAINED_OBSERVATIONS_H_
#define HOGPEN_ENVS_TRAINED_OBSERVATIONS_H_

#include <nlohmann/json.hpp>
#include <optional>

#include "common/config/config.h"

namespace hogpen {

// The observation space, as docs/graphs.md has it, of the run whose config.yaml this is. Null for
// any other configuration, or if the run has saved no weights.
nlohmann::json StoredObservations(const Config& config);

// agents.identity if it is given, or else as the weights have it that the run starts from.
std::optional<bool> SettledIdentity(const Config& config);

// Whether the model is a user's own, which takes the observation that it was written for.
inline bool HasModule(const Config& config) { return config.model && !config.model->file.empty(); }

}  // namespace hogpen

#endif  // HOGPEN_ENVS_TRAINED_OBSERVATIONS_H_
