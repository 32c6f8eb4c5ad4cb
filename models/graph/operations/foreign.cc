// A user's whole module as one operation, which only LibTorch runs. Its settings say what trying it
// has shown.
#include "models/graph/operations/node.h"

namespace hogpen {

void InferForeign(const Operands& operands, Node& node) {
  RequireFit(!operands.inputs.empty() && node.Int("state") >= 0 &&
             (node.operation == Operation::kAten ? !node.program.empty() : node.script != nullptr));
  for (const char* cost : {"flops", "first_flops", "conv_flops", "activations"}) {
    RequireFit(node.Real(cost) >= 0 && node.Real(cost) < 1e15);
  }
  node.shape = {node.Int("outputs")};
  node.state = node.Int("state");
  node.flops = node.Real("flops");
}

}  // namespace hogpen
