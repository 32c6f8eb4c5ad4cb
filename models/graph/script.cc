#include "models/graph/script.h"

#include <numeric>
#include <utility>

namespace hogpen {

Graph ScriptGraph(const InputSpec& input, const std::shared_ptr<const Script>& script) {
  Graph graph(input);
  const ScriptCost& cost = script->cost;
  Node node{
      .operation = Operation::kScript,
      .inputs = {0},
      .settings = {{"outputs", std::reduce(script->outputs.begin(), script->outputs.end(), 0.0)},
                   {"state", 0.0},
                   {"random", script->draws_random_numbers ? 1.0 : 0.0},
                   {"random_in_eval", script->draws_in_eval_mode ? 1.0 : 0.0},
                   {"flops", cost.flops},
                   {"first_flops", cost.first_flops},
                   {"conv_flops", cost.conv_flops},
                   {"activations", static_cast<double>(cost.activations)}},
      .script = script};
  for (const ScriptTensor& tensor : script->tensors) {
    if (tensor.tied_to >= 0) {
      node.tensors.push_back(node.tensors.at(tensor.tied_to));
      continue;
    }
    Parameter parameter{.slot = {.shape = tensor.shape, .constant = tensor.constant},
                        .parts = {{tensor.name}}};
    for (const ScriptTensor& other : script->tensors) {
      if (other.tied_to == std::ssize(node.tensors)) parameter.aliases.push_back(other.name);
    }
    node.tensors.push_back(graph.Place(std::move(parameter)));
  }
  graph.Add(std::move(node));
  return graph;
}

}  // namespace hogpen
