// The shapes of the operations that work value by value, or move values about.
#include <algorithm>
#include <cmath>

#include "models/graph/operations/node.h"

namespace hogpen {
namespace {

size_t Axis(const Node& node, const Shape& shape) {
  const int64_t axis = node.Int("axis");
  RequireFit(axis >= 0 && axis < std::ssize(shape));
  return axis;
}

}  // namespace

void InferInput(const Operands& operands, Node& node) {
  operands.Count(0);
  node.shape = node.Ints("shape");
}

void InferActivation(const Operands& operands, Node& node) {
  operands.Count(1);
  RequireFit(std::isfinite(node.Real("a", 0)) && std::isfinite(node.Real("b", 0)));
  node.shape = operands.inputs[0];
}

void InferPair(const Operands& operands, Node& node) {
  operands.Count(2);
  node.shape = operands.inputs[0];
  RequireFit(node.shape == operands.inputs[1]);
}

void InferConcatenate(const Operands& operands, Node& node) {
  RequireFit(!operands.inputs.empty() && operands.tensors.empty());
  node.shape = operands.inputs[0];
  const size_t axis = Axis(node, node.shape);
  node.shape[axis] = 0;
  for (Shape input : operands.inputs) {
    RequireFit(input.size() == node.shape.size());
    input[axis] = node.shape[axis] += input[axis];
    RequireFit(input == node.shape);
  }
}

void InferSlice(const Operands& operands, Node& node) {
  operands.Count(1);
  node.shape = operands.inputs[0];
  int64_t& size = node.shape[Axis(node, node.shape)];
  RequireFit(node.Int("start") >= 0 && node.Int("start") + node.Int("size") <= size);
  size = node.Int("size");
}

void InferReshape(const Operands& operands, Node& node) {
  operands.Count(1);
  node.shape = node.Ints("shape");
  double count = 1;
  for (const int64_t size : node.shape) count *= static_cast<double>(size);
  RequireFit(count == static_cast<double>(ElementCount(operands.inputs[0])));
}

void InferPermute(const Operands& operands, Node& node) {
  operands.Count(1);
  const Shape& input = operands.inputs[0];
  const Shape& order = node.Ints("order");
  RequireFit(order.size() == input.size());
  node.shape.clear();
  for (const int64_t axis : order) {
    RequireFit(axis >= 0 && axis < std::ssize(input) && std::ranges::count(order, axis) == 1);
    node.shape.push_back(input[axis]);
  }
}

void InferExpand(const Operands& operands, Node& node) {
  operands.Count(1);
  node.shape = node.Ints("shape");
  RequireFit(std::ranges::equal(operands.inputs[0], node.shape,
                                [](int64_t from, int64_t to) { return from == to || from == 1; }));
}

void InferMean(const Operands& operands, Node& node) {
  operands.Count(1);
  node.shape = operands.inputs[0];
  const auto first = node.shape.begin() + static_cast<int64_t>(Axis(node, node.shape));
  RequireFit(node.Int("axes") > 0 && node.Int("axes") <= node.shape.end() - first);
  node.shape.erase(first, first + node.Int("axes"));
}

}  // namespace hogpen
