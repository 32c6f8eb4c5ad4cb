// The second format of a model's description: any graph.
#ifndef HOGPEN_MODELS_FILES_GRAPH_JSON_H_
#define HOGPEN_MODELS_FILES_GRAPH_JSON_H_

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "models/graph/description.h"

namespace hogpen {

nlohmann::json GraphToJson(const Graph& graph);
DescribedModel ReadGraph(const nlohmann::json& json, const InputSpec& input);
Parameter ReadParameter(const nlohmann::json& json);
// `places` has the graph's index of each of the file's nodes so far.
Node ReadNode(const nlohmann::json& json, const std::vector<int>& places);
// Adds the `nodes` of a JSON object to a graph that has their tensors.
void ReadNodes(const std::string& text, Graph& graph);

}  // namespace hogpen

#endif  // HOGPEN_MODELS_FILES_GRAPH_JSON_H_
