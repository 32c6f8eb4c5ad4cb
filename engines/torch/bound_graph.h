// The nodes of a graph as LibTorch calls, in order.
#ifndef HOGPEN_ENGINES_TORCH_BOUND_GRAPH_H_
#define HOGPEN_ENGINES_TORCH_BOUND_GRAPH_H_

#include <ATen/core/Tensor.h>

#include <cstddef>
#include <functional>
#include <vector>

#include "engines/torch/operation.h"
#include "models/graph/graph.h"

namespace hogpen {

class BoundGraph {
 public:
  // `graph` outlives it. `training` gives Binding::training for a node, and the last two are a
  // Binding's.
  BoundGraph(const Graph& graph, const std::function<bool(const Node&)>& training,
             at::Device device, std::vector<at::Tensor>& parameters);

  // The last node's result. `parameters` has a tensor for each of the graph's.
  at::Tensor Run(const at::Tensor& input, at::TensorList parameters, Recurrence& recurrence) const;

 private:
  const Graph& graph_;
  std::vector<BoundNode> nodes_;
  std::vector<size_t> last_reader_;  // Of each node.
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_TORCH_BOUND_GRAPH_H_
