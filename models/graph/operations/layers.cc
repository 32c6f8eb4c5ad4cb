// The shapes of the operations that torch.nn has as layers.
#include <algorithm>

#include "models/graph/operations/node.h"

namespace hogpen {
namespace {

// Of a window that moves over an image.
Shape Windows(const Shape& image, int64_t channels, int64_t kernel, const Node& node) {
  const int64_t stride = node.Int("stride");
  const int64_t padding = node.Int("padding");
  RequireFit(image.size() == 3 && kernel > 0 && stride > 0 && padding >= 0 && padding <= 1024 &&
             kernel <= std::min(image[1], image[2]) + (2 * padding));
  const auto along = [&](int64_t side) { return ((side + (2 * padding) - kernel) / stride) + 1; };
  return {channels, along(image[1]), along(image[2])};
}

void RequireEach(const Operands& operands, size_t first, const Shape& shape) {
  for (size_t i = first; i < operands.tensors.size(); ++i) RequireFit(operands.tensors[i] == shape);
}

double Count(const Shape& shape) { return static_cast<double>(ElementCount(shape)); }

void InferMinGru(const Operands& operands, Node& node) {
  InferLinear(operands, node);
  RequireFit(node.shape.size() == 1 && node.shape[0] % 2 == 0);
  node.shape[0] /= 2;
  node.state = node.shape[0];
}

}  // namespace

void InferTensor(const Operands& operands, Node& node) {
  operands.Count(0, 1, 1);
  node.shape = operands.tensors[0];
}

void InferLinear(const Operands& operands, Node& node) {
  operands.Count(1, 1, 2);
  const Shape& weight = operands.tensors[0];
  node.shape = operands.inputs[0];
  RequireFit(weight.size() == 2 && !node.shape.empty() && node.shape.back() == weight[1]);
  RequireEach(operands, 1, {weight[0]});
  node.shape.back() = weight[0];
  node.flops = 2 * Count(operands.inputs[0]) * static_cast<double>(weight[0]);
}

void InferConv(const Operands& operands, Node& node) {
  operands.Count(1, 1, 2);
  const Shape& weight = operands.tensors[0];
  RequireFit(weight.size() == 4 && weight[2] == weight[3]);
  node.shape = Windows(operands.inputs[0], weight[0], weight[2], node);
  RequireFit(operands.inputs[0][0] == weight[1]);
  RequireEach(operands, 1, {weight[0]});
  node.flops = 2 * Count(weight) * Count({node.shape[1], node.shape[2]});
}

void InferEmbedding(const Operands& operands, Node& node) {
  operands.Count(1, 1, 1);
  const Shape& table = operands.tensors[0];
  RequireFit(table.size() == 2 && node.Int("padding") >= -1 && node.Int("padding") < table[0]);
  node.shape = operands.inputs[0];
  node.shape.push_back(table[1]);
}

void InferLayerNorm(const Operands& operands, Node& node) {
  operands.Count(1, 0, node.operation == Operation::kRmsNorm ? 1 : 2);
  node.shape = operands.inputs[0];
  const int64_t axes = node.Int("axes");
  RequireFit(axes > 0 && axes <= std::ssize(node.shape) && node.Real("epsilon") >= 0);
  RequireEach(operands, 0, {node.shape.end() - axes, node.shape.end()});
}

void InferGroupNorm(const Operands& operands, Node& node) {
  operands.Count(1, 0, 2);
  node.shape = operands.inputs[0];
  const int64_t groups = node.Int("groups");
  RequireFit(!node.shape.empty() && groups > 0 && node.shape[0] % groups == 0 &&
             node.Real("epsilon") >= 0);
  RequireEach(operands, 0, {node.shape[0]});
}

void InferPool(const Operands& operands, Node& node) {
  operands.Count(1);
  const Shape& image = operands.inputs[0];
  RequireFit(!image.empty() && 2 * node.Int("padding") <= node.Int("kernel"));
  node.shape = Windows(image, image[0], node.Int("kernel"), node);
}

void InferRecurrent(const Operands& operands, Node& node) {
  if (node.operation == Operation::kMinGru) return InferMinGru(operands, node);
  operands.Count(1, 2, 4);
  const bool lstm = node.operation == Operation::kLstm;
  const Shape& input = operands.inputs[0];
  RequireFit(input.size() == 1 && operands.tensors[1].size() == 2 && operands.tensors.size() != 3);
  const int64_t width = operands.tensors[1][1];
  const int64_t gates = (lstm ? 4 : 3) * width;
  RequireFit(operands.tensors[0] == Shape{gates, input[0]} && operands.tensors[1][0] == gates);
  RequireEach(operands, 2, {gates});
  node.shape = {width};
  node.state = (lstm ? 2 : 1) * width;
  node.flops = 2 * (Count(operands.tensors[0]) + Count(operands.tensors[1]));
}

}  // namespace hogpen
