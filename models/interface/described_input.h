// Matches the inputs that a model's file declares with those that a task gives.
#ifndef HOGPEN_MODELS_INTERFACE_DESCRIBED_INPUT_H_
#define HOGPEN_MODELS_INTERFACE_DESCRIBED_INPUT_H_

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>

#include "models/graph/graph.h"

namespace hogpen {

inline constexpr const char* kDamagedDescription =
    "its description of the model is damaged; export the module again";

// These throw UsageError if the JSON is not a plausible size, or a list of them.
int ReadJsonSize(const nlohmann::json& number, int least = 1);
Shape ReadJsonShape(const nlohmann::json& sizes, int least = 1);

// The node of the whole observation, or of its part `key`, in that shape. Throws UsageError, saying
// what the task gives, if there is no such thing.
int WholeInput(Graph& graph, const Shape& shape);
int InputOfKey(Graph& graph, const std::string& key, const Shape& shape);

}  // namespace hogpen

#endif  // HOGPEN_MODELS_INTERFACE_DESCRIBED_INPUT_H_
