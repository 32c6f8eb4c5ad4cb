// The first format of a model's description: a list of layers, and then heads.
#ifndef HOGPEN_MODELS_FILES_CHAIN_JSON_H_
#define HOGPEN_MODELS_FILES_CHAIN_JSON_H_

#include <nlohmann/json_fwd.hpp>

#include "models/graph/description.h"

namespace hogpen {

DescribedModel ReadChain(const nlohmann::json& json, const InputSpec& input);

}  // namespace hogpen

#endif  // HOGPEN_MODELS_FILES_CHAIN_JSON_H_
