#include "models/graph/operations/random_mask.h"

#include "models/graph/operations/node.h"

namespace hogpen {

void InferRandomMask(const Operands& operands, Node& node) {
  operands.Count(1);
  RequireFit(operands.inputs[0] == Shape{1} && node.Int("stream") >= 0 && node.Real("rate") >= 0 &&
             node.Real("rate") < 1);
  node.shape = node.Ints("shape");
}

RandomMask RandomMaskOf(const Node& node) {
  const double rate = node.Real("rate");
  return {.size = ElementCount(node.shape),
          .offset = static_cast<uint32_t>(node.Int("stream")) * kMaskStep,
          .threshold = static_cast<uint32_t>(rate * 0x1p31),
          .kept = static_cast<float>(1 / (1 - rate))};
}

}  // namespace hogpen
