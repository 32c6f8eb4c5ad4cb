#include "models/graph/arithmetic.h"

#include <algorithm>

namespace hogpen {

Arithmetic::Arithmetic(const Architecture& architecture) {
  for (const Node& node : architecture.graph().nodes()) predicting += node.flops;
  const Graph& graph = architecture.training().graph();
  const auto learned = [&](int input) { return graph.nodes()[input].learned; };
  const auto trained = [&](int tensor) { return !graph.parameters()[tensor].slot.constant; };
  for (const Node& node : graph.nodes()) {
    // Each of the two gradients costs as much as going forward.
    training += node.flops;
    if (!node.learned) continue;
    if (std::ranges::any_of(node.tensors, trained)) training += node.flops;
    if (node.settings.contains("first_flops")) {
      training += node.flops - node.Real("first_flops");
    } else if (node.operation == Operation::kMatmul) {
      training += node.flops * static_cast<double>(std::ranges::count_if(node.inputs, learned));
    } else if (node.state > 0 || std::ranges::any_of(node.inputs, learned)) {
      training += node.flops;
    }
  }
}

}  // namespace hogpen
