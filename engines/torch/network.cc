#include "engines/torch/network.h"

#include <ATen/ops/cat.h>

#include "engines/torch/operation.h"
#include "engines/torch/tensors.h"

namespace hogpen {
namespace {

std::vector<at::Tensor> BorrowParameters(const Graph& graph, const at::Tensor& flat) {
  std::vector<at::Tensor> views;
  views.reserve(graph.parameters().size());
  for (const Parameter& parameter : graph.parameters())
    views.push_back(BorrowSlot(parameter.slot, flat));
  return views;
}

// cuDNN has no gradient for a recurrent layer in eval mode, so TorchScript leaves train mode only
// if it draws random numbers there.
bool KeepsTrainMode(const Node& node) { return node.script && node.Real("random", 0) == 0; }

at::Tensor Scaled(const at::Tensor& values, float scale, at::ScalarType type) {
  const at::Tensor converted = values.to(type);
  return scale == 1.0F ? converted : converted.mul(scale);
}

at::Tensor FloatsAt(const at::Tensor& bytes, int64_t offset, int64_t count) {
  return bytes.narrow(1, offset, 4 * count).view(at::kFloat);
}

}  // namespace

Network::Network(const Graph& graph, const at::Tensor& flat, bool training, at::ScalarType type,
                 bool train_mode)
    : graph_(graph),
      training_(training),
      type_(type),
      shared_(BorrowParameters(graph, flat)),
      nodes_(
          graph, [=](const Node& node) { return training && (train_mode || KeepsTrainMode(node)); },
          flat.device(), shared_) {
  for (size_t i = 0; i < shared_.size(); ++i) {
    parameters_.push_back(shared_[i].to(type));
    if (!graph.parameters()[i].slot.constant)
      trained_.push_back(parameters_[i].requires_grad_(training));
  }
}

void Network::Refresh() const {
  for (size_t i = 0; type_ != at::kFloat && i < shared_.size(); ++i)
    parameters_[i].copy_(shared_[i]);
}

at::Tensor Network::Forward(const at::Tensor& stored, int64_t steps) const {
  const InputSpec& input = graph_.input();
  if (input.uniform()) return ForwardScaled(Scaled(stored, input.scale, type_));
  std::vector<at::Tensor> runs;
  for (const InputRun& run : input.Runs()) {
    runs.push_back(Scaled(run.type == InputType::kUint8 ? stored.narrow(1, run.offset, run.size)
                                                        : FloatsAt(stored, run.offset, run.size),
                          run.scale, type_));
  }
  Recurrence recurrence{.steps = steps};
  if (input.state > 0) {
    recurrence.goes_on = FloatsAt(stored, input.flag_offset(), 1).to(type_);
    recurrence.state =
        FloatsAt(stored.slice(0, 0, stored.size(0), steps), input.flag_offset() + 4, input.state)
            .to(type_);
  }
  const at::Tensor joined = runs.size() == 1 ? runs[0].contiguous() : at::cat(runs, 1);
  at::Tensor outputs =
      nodes_.Run(joined.view(BatchShape(stored.size(0), input.shape)), parameters_, recurrence);
  if (training_ || input.state == 0) return outputs;
  recurrence.next_state.insert(recurrence.next_state.begin(), outputs);
  return at::cat(recurrence.next_state, 1);
}

at::Tensor Network::ForwardScaled(const at::Tensor& input) const {
  Recurrence none;
  return nodes_.Run(input, parameters_, none);
}

}  // namespace hogpen
