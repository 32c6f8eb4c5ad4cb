#include "models/graph/operations/cell.h"

#include <string>
#include <vector>

#include "models/files/graph_json.h"

namespace hogpen {
namespace {

Graph ReadBody(const Node& cell, int64_t inputs, const std::vector<TensorSlot>& tensors) {
  Graph body({.shape = {inputs + cell.Int("state")}}, /*learned=*/true);
  for (const TensorSlot& slot : tensors)
    body.Place({.slot = slot, .parts = {{std::to_string(body.parameters().size())}}});
  ReadNodes(cell.program, body);
  return body;
}

}  // namespace

void InferCell(const Operands& operands, Node& node) {
  operands.Count(1, 0, operands.tensors.size());
  node.state = node.Int("state");
  RequireFit(operands.inputs[0].size() == 1 && node.state > 0 && !node.program.empty());
  std::vector<TensorSlot> tensors;
  tensors.reserve(operands.tensors.size());
  for (const Shape& shape : operands.tensors) tensors.push_back({.shape = shape});
  const Graph body = ReadBody(node, operands.inputs[0][0], tensors);
  node.shape = body.shape(body.last());
  RequireFit(node.shape.size() == 1 && node.shape[0] >= node.state && body.input().state == 0);
  // Planning looks for these among the model's own nodes.
  for (const Operation special : {Operation::kEmbedding, Operation::kRandomMask, Operation::kAten})
    RequireFit(body.Find(special) == nullptr);
  node.flops = 0;
  for (const Node& inner : body.nodes()) node.flops += inner.flops;
}

Graph BodyOfCell(const Graph& graph, const Node& cell) {
  std::vector<TensorSlot> tensors;
  tensors.reserve(cell.tensors.size());
  for (size_t i = 0; i < cell.tensors.size(); ++i) tensors.push_back(graph.slot(cell, i));
  return ReadBody(cell, graph.shape(cell.inputs[0])[0], tensors);
}

}  // namespace hogpen
