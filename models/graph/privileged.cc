#include "models/graph/privileged.h"

#include <array>
#include <cstddef>
#include <vector>

#include "models/graph/layers.h"

namespace hogpen {

int PrivilegedValues(Graph& graph, int observation, const InputSpec& input) {
  return graph.Slice(graph.Flatten(observation), ElementCount(input.shape) - input.privileged(),
                     input.privileged());
}

bool ReadsPrivileged(const Graph& graph) {
  const InputSpec& input = graph.input();
  if (input.privileged() == 0) return false;
  const int64_t visible = ElementCount(input.shape) - input.privileged();
  std::vector<bool> whole = {true};  // For each node, whether it is the observation.
  for (size_t index = 1; index < graph.nodes().size(); ++index) {
    const Node& node = graph.nodes()[index];
    bool reads = false;
    for (const int source : node.inputs) reads = reads || whole[source];
    whole.push_back(reads && node.operation == Operation::kReshape);
    const bool cuts_them_off = node.operation == Operation::kSlice && node.shape.size() == 1 &&
                               node.Int("start") + node.shape[0] <= visible;
    if (reads && !whole.back() && !cuts_them_off) return true;
  }
  return whole.back();
}

void AppendPrivilegedValue(Graph& graph, int64_t value, const std::string& name) {
  constexpr std::array kWidths = {128, 128, 1};
  const int outputs = graph.last();
  // An image is too large for a dense layer, and the model's own value has seen it.
  int node = graph.input().IsVector() ? 0 : PrivilegedValues(graph, 0, graph.input());
  for (size_t i = 0; i < kWidths.size(); ++i) {
    if (i > 0) node = graph.Map(Operation::kTanh, node);
    const Head layer{name + "." + std::to_string(i), kWidths[i], HeadRole::kValue};
    node = AppendHeads(graph, node, std::array{layer}, Parameter::kAdded);
  }
  std::vector<int> parts = {graph.Slice(outputs, 0, value),
                            graph.Add({Operation::kAdd, {graph.Slice(outputs, value, 1), node}})};
  if (const int64_t rest = graph.shape(outputs)[0] - value - 1; rest > 0)
    parts.push_back(graph.Slice(outputs, value + 1, rest));
  graph.Join(parts);
}

}  // namespace hogpen
