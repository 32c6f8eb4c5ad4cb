// The operations that work value by value, or move values about.
#include <ATen/ops/cat.h>
#include <ATen/ops/elu.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/leaky_relu.h>
#include <ATen/ops/silu.h>

#include <numeric>

#include "engines/torch/operation.h"
#include "engines/torch/tensors.h"

namespace hogpen {

BoundNode BindInput(const Binding& /*binding*/) { return nullptr; }

BoundNode BindTensor(const Binding& binding) {
  return [&node = binding.node](const Call& call) {
    return call.tensors[0].expand(BatchShape(call.rows, node.shape));
  };
}

BoundNode BindActivation(const Binding& binding) {
  const Node& node = binding.node;
  return [kind = node.operation, a = node.Real("a", 0), b = node.Real("b", 0)](const Call& call) {
    const at::Tensor& x = call.x();
    switch (kind) {
      case Operation::kLeakyRelu:
        return at::leaky_relu(x, a);
      case Operation::kElu:
        return at::elu(x, a);
      case Operation::kGelu:
        return at::gelu(x);
      case Operation::kGeluTanh:
        return at::gelu(x, "tanh");
      case Operation::kSilu:
        return at::silu(x);
      case Operation::kSigmoid:
        return x.sigmoid();
      case Operation::kTanh:
        return x.tanh();
      case Operation::kExp:
        return x.exp();
      case Operation::kReciprocal:
        return x.reciprocal();
      case Operation::kClamp:
        return x.clamp(a, b);
      case Operation::kScale:
        return x.mul(a).add(b);
      default:
        return x.relu();
    }
  };
}

BoundNode BindPair(const Binding& binding) {
  return [adds = binding.node.operation == Operation::kAdd](const Call& call) {
    return adds ? call.x().add(call.inputs[1]) : call.x().mul(call.inputs[1]);
  };
}

BoundNode BindConcatenate(const Binding& binding) {
  return [axis = 1 + binding.node.Int("axis")](const Call& call) {
    return at::cat(call.inputs, axis);
  };
}

BoundNode BindSlice(const Binding& binding) {
  const Node& node = binding.node;
  return [axis = 1 + node.Int("axis"), start = node.Int("start"),
          size = node.Int("size")](const Call& call) { return call.x().narrow(axis, start, size); };
}

BoundNode BindReshape(const Binding& binding) {
  return [&node = binding.node](const Call& call) {
    return call.x().reshape(BatchShape(call.rows, node.shape));
  };
}

BoundNode BindPermute(const Binding& binding) {
  Shape order = {0};
  for (const int64_t axis : binding.node.Ints("order")) order.push_back(1 + axis);
  return [order](const Call& call) { return call.x().permute(order); };
}

BoundNode BindExpand(const Binding& binding) {
  return [&node = binding.node](const Call& call) {
    return call.x().expand(BatchShape(call.rows, node.shape));
  };
}

BoundNode BindMean(const Binding& binding) {
  Shape axes(binding.node.Int("axes"));
  std::iota(axes.begin(), axes.end(), 1 + binding.node.Int("axis"));
  return [axes](const Call& call) { return call.x().mean(axes); };
}

}  // namespace hogpen
