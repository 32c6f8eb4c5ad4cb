#include "engines/torch/bound_graph.h"

#include <array>

namespace hogpen {
namespace {

#define HOGPEN_ROW(enumerator, name, family) &Bind##family,
constexpr std::array kBinders = {HOGPEN_OPERATIONS(HOGPEN_ROW)};
#undef HOGPEN_ROW

}  // namespace

BoundGraph::BoundGraph(const Graph& graph, const std::function<bool(const Node&)>& training,
                       at::Device device, std::vector<at::Tensor>& parameters)
    : graph_(graph), last_reader_(graph.nodes().size()) {
  for (const Node& node : graph.nodes()) {
    for (const int input : node.inputs) last_reader_[input] = nodes_.size();
    nodes_.push_back(kBinders.at(static_cast<size_t>(node.operation))(
        {graph, node, training(node), device, parameters}));
  }
}

at::Tensor BoundGraph::Run(const at::Tensor& input, at::TensorList parameters,
                           Recurrence& recurrence) const {
  std::vector<at::Tensor> values = {input};
  std::vector<at::Tensor> inputs;
  std::vector<at::Tensor> tensors;
  for (size_t index = 1; index < nodes_.size(); ++index) {
    const Node& node = graph_.nodes()[index];
    inputs.clear();
    for (const int source : node.inputs) inputs.push_back(values[source]);
    tensors.clear();
    for (const int tensor : node.tensors) tensors.push_back(parameters[tensor]);
    values.push_back(nodes_[index]({input.size(0), inputs, tensors, recurrence}));
    for (const int source : node.inputs) {
      if (last_reader_[source] == index) values[source].reset();
    }
  }
  return values.back();
}

}  // namespace hogpen
