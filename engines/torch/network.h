// A graph as plain LibTorch calls over views of a flat buffer.
#ifndef HOGPEN_ENGINES_TORCH_NETWORK_H_
#define HOGPEN_ENGINES_TORCH_NETWORK_H_

#include <ATen/core/Tensor.h>

#include <cstdint>
#include <vector>

#include "engines/torch/bound_graph.h"
#include "models/graph/graph.h"

namespace hogpen {

// One thread uses an instance at a time. It runs on the device of `flat`.
class Network {
 public:
  // `graph` and the memory of `flat` outlive it. Training needs float32. `train_mode` is
  // EngineSpec's.
  Network(const Graph& graph, const at::Tensor& flat, bool training,
          at::ScalarType type = at::kFloat, bool train_mode = true);

  // What Forward computes with, in the order of BorrowTrained. In training they take gradients.
  const std::vector<at::Tensor>& trained() const { return trained_; }

  // Brings the copies of the weights up to date, if its type needs any.
  void Refresh() const;

  // From rows as they are stored, which are sequences of `steps`, to the heads' outputs. Except in
  // training, the next state follows them.
  at::Tensor Forward(const at::Tensor& stored, int64_t steps = 1) const;
  // The same for uniform rows that have been scaled.
  at::Tensor ForwardScaled(const at::Tensor& input) const;

 private:
  const Graph& graph_;
  bool training_;
  at::ScalarType type_;
  std::vector<at::Tensor> shared_;
  BoundGraph nodes_;
  std::vector<at::Tensor> parameters_;  // `shared_` in its type.
  std::vector<at::Tensor> trained_;
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_TORCH_NETWORK_H_
