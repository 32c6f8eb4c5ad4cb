// The operations that torch.nn has as layers.
#include <ATen/ops/avg_pool2d.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/group_norm.h>
#include <ATen/ops/gru_cell.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/lstm_cell.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/rms_norm.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/where.h>

#include "engines/torch/operation.h"
#include "engines/torch/tensors.h"

namespace hogpen {

BoundNode BindLinear(const Binding& /*binding*/) {
  return [](const Call& call) { return at::linear(call.x(), call.tensors[0], call.tensor(1)); };
}

BoundNode BindConv(const Binding& binding) {
  return [stride = binding.node.Int("stride"),
          padding = binding.node.Int("padding")](const Call& call) {
    return at::conv2d(call.x(), call.tensors[0], call.tensor(1), {stride, stride},
                      {padding, padding});
  };
}

// at::embedding's backward pass may wait for a GPU, which no CUDA graph can hold.
BoundNode BindEmbedding(const Binding& binding) {
  return [&node = binding.node, padding = binding.node.Int("padding")](const Call& call) {
    const at::Tensor indices = call.x().to(at::kLong).flatten();
    at::Tensor found = call.tensors[0].index_select(0, indices);
    if (padding >= 0) found = at::where(indices.eq(padding).unsqueeze(1), found.detach(), found);
    return found.view(BatchShape(call.rows, node.shape));
  };
}

BoundNode BindLayerNorm(const Binding& binding) {
  const Node& node = binding.node;
  return [shape = Shape(node.shape.end() - node.Int("axes"), node.shape.end()),
          epsilon = node.Real("epsilon"),
          rms = node.operation == Operation::kRmsNorm](const Call& call) {
    return rms ? at::rms_norm(call.x(), shape, call.tensor(0), epsilon)
               : at::layer_norm(call.x(), shape, call.tensor(0), call.tensor(1), epsilon);
  };
}

BoundNode BindGroupNorm(const Binding& binding) {
  return [groups = binding.node.Int("groups"),
          epsilon = binding.node.Real("epsilon")](const Call& call) {
    return at::group_norm(call.x(), groups, call.tensor(0), call.tensor(1), epsilon);
  };
}

BoundNode BindPool(const Binding& binding) {
  const Node& node = binding.node;
  return [most = node.operation == Operation::kMaxPool, kernel = Shape(2, node.Int("kernel")),
          stride = Shape(2, node.Int("stride")),
          padding = Shape(2, node.Int("padding"))](const Call& call) {
    return most ? at::max_pool2d(call.x(), kernel, stride, padding)
                : at::avg_pool2d(call.x(), kernel, stride, padding);
  };
}

std::vector<at::Tensor> Recurrence::ByStep(const at::Tensor& rows) const {
  if (steps == 1) return {rows};
  return rows.unflatten(0, {rows.size(0) / steps, steps}).unbind(1);
}

at::Tensor Recurrence::Unroll(const Node& node, const Cell& cell) {
  at::Tensor carried = state.narrow(1, node.state_offset, node.state);
  std::vector<at::Tensor> results;
  for (const at::Tensor& flags : ByStep(goes_on.gt(node.Real("restart", 0)))) {
    auto [result, next] = cell(std::ssize(results), carried.mul(flags));
    results.push_back(std::move(result));
    carried = std::move(next);
  }
  next_state.push_back(carried);
  return steps == 1 ? results[0] : at::stack(results, 1).flatten(0, 1);
}

BoundNode BindRecurrent(const Binding& binding) {
  return [&node = binding.node](const Call& call) {
    const std::vector<at::Tensor> x = call.recurrence.ByStep(call.x());
    return call.recurrence.Unroll(node, [&](int64_t step, const at::Tensor& state) {
      if (node.operation == Operation::kMinGru) {
        const std::vector<at::Tensor> gates =
            at::linear(x[step], call.tensors[0], call.tensor(1)).chunk(2, 1);
        const at::Tensor next = state.lerp(gates[1], gates[0].sigmoid());
        return std::pair(next, next);
      }
      if (node.operation == Operation::kGru) {
        const at::Tensor next = at::gru_cell(x[step], state, call.tensors[0], call.tensors[1],
                                             call.tensor(2), call.tensor(3));
        return std::pair(next, next);
      }
      const auto [hidden, cells] = at::lstm_cell(x[step], state.chunk(2, 1), call.tensors[0],
                                                 call.tensors[1], call.tensor(2), call.tensor(3));
      return std::pair(hidden, at::cat({hidden, cells}, 1));
    });
  };
}

}  // namespace hogpen
