// The shapes of the operations that attention is made of.
#include <algorithm>

#include "models/graph/operations/node.h"

namespace hogpen {

void InferSoftmax(const Operands& operands, Node& node) {
  operands.Count(1);
  node.shape = operands.inputs[0];
  RequireFit(!node.shape.empty());
}

void InferMatmul(const Operands& operands, Node& node) {
  operands.Count(2);
  const Shape& left = operands.inputs[0];
  const Shape& right = operands.inputs[1];
  RequireFit(left.size() >= 2 && left.size() == right.size() &&
             std::equal(left.begin(), left.end() - 2, right.begin()) &&
             left.back() == right[right.size() - 2]);
  node.shape = left;
  node.shape.back() = right.back();
  node.flops = 2 * static_cast<double>(ElementCount(left)) * static_cast<double>(right.back());
}

}  // namespace hogpen
