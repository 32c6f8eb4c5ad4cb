// A node as LibTorch calls. Every value has the rows as its first dimension.
#ifndef HOGPEN_ENGINES_TORCH_OPERATION_H_
#define HOGPEN_ENGINES_TORCH_OPERATION_H_

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "models/graph/graph.h"

namespace hogpen {

// Rows are sequences of `steps`, one after the other.
struct Recurrence {
  using Cell =
      std::function<std::pair<at::Tensor, at::Tensor>(int64_t step, const at::Tensor& state)>;

  // {sequences, ...} for each step.
  std::vector<at::Tensor> ByStep(const at::Tensor& rows) const;
  // Takes `cell` through the steps. It returns a step's result and the next state.
  at::Tensor Unroll(const Node& node, const Cell& cell);

  int64_t steps = 1;
  at::Tensor goes_on;                  // {rows, 1}: 0 where an episode starts.
  at::Tensor state;                    // The model's before the first step, for each sequence.
  std::vector<at::Tensor> next_state;  // Of each node so far that has one.
};

struct Call {
  const at::Tensor& x() const { return inputs[0]; }
  // Empty if the node has no such tensor.
  std::optional<at::Tensor> tensor(size_t index) const {
    return index < tensors.size() ? std::optional(tensors[index]) : std::nullopt;
  }

  int64_t rows;
  at::TensorList inputs;
  at::TensorList tensors;
  Recurrence& recurrence;
};

struct Binding {
  const Graph& graph;  // These two outlive the function.
  const Node& node;
  bool training;
  at::Device device;
  // Views of all the graph's parameters. A node may put tensors of its own, over the same memory,
  // in their places.
  std::vector<at::Tensor>& parameters;
};

using BoundNode = std::function<at::Tensor(const Call&)>;

#define HOGPEN_ROW(enumerator, name, family) BoundNode Bind##family(const Binding& binding);
HOGPEN_OPERATIONS(HOGPEN_ROW)
#undef HOGPEN_ROW

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_TORCH_OPERATION_H_
