// A user's own recurrent cell.
#include "models/graph/operations/cell.h"

#include <ATen/ops/cat.h>

#include <memory>
#include <utility>
#include <vector>

#include "engines/torch/bound_graph.h"
#include "engines/torch/operation.h"

namespace hogpen {

BoundNode BindCell(const Binding& binding) {
  const auto body = std::make_shared<const Graph>(BodyOfCell(binding.graph, binding.node));
  // Only a whole module has a mode, or needs the parameters as it is bound.
  std::vector<at::Tensor> none;
  const BoundGraph bound(*body, [](const Node&) { return false; }, binding.device, none);
  return [body, bound, &node = binding.node](const Call& call) {
    const std::vector<at::Tensor> x = call.recurrence.ByStep(call.x());
    return call.recurrence.Unroll(node, [&](int64_t step, const at::Tensor& state) {
      const at::Tensor result =
          bound.Run(at::cat({x[step], state}, 1), call.tensors, call.recurrence);
      return std::pair(result, result.narrow(1, node.shape[0] - node.state, node.state));
    });
  };
}

}  // namespace hogpen
