// What a safetensors file's metadata says of its model: the JSON under "hogpen_model", which
// docs/graphs.md specifies. python/hogpen reads and writes it too.
#ifndef HOGPEN_MODELS_GRAPH_DESCRIPTION_H_
#define HOGPEN_MODELS_GRAPH_DESCRIPTION_H_

#include <optional>
#include <string>
#include <vector>

#include "models/files/safetensors.h"
#include "models/graph/architecture.h"

namespace hogpen {

// A model as its file has it, before any head is appended.
struct DescribedModel {
  Graph graph;               // Its last node is a vector of all that it returns.
  std::vector<int> outputs;  // The size of each tensor that it returns.
  bool ends_in_linear = false;
  bool value_network = false;
};

// So that hogpen.load_policy can rebuild the model.
void DescribeModel(const Architecture& architecture, TensorFile& file);

// Throws UsageError if the file describes no model that takes `input`.
DescribedModel ReadDescription(const TensorFile& file, const InputSpec& input);

// The JSON less the graph, so what it says of inputs, outputs and spaces. Empty unless a run wrote
// the file.
std::optional<std::string> DescriptionOfRun(const TensorFile& file);

// What the module of an `aten` node has that no other operation computes.
std::string ObstacleOf(const Node& aten);

}  // namespace hogpen

#endif  // HOGPEN_MODELS_GRAPH_DESCRIPTION_H_
