// The steps of torch.optim's optimizers as plain LibTorch calls, on the shared flat buffers.
#ifndef HOGPEN_ENGINES_TORCH_UPDATE_RULE_H_
#define HOGPEN_ENGINES_TORCH_UPDATE_RULE_H_

#include <ATen/core/Tensor.h>

#include <vector>

#include "engines/engine.h"
#include "engines/torch/backend.h"
#include "engines/weight_update.h"

namespace hogpen {

class UpdateRule {
 public:
  UpdateRule(const EngineSpec& engine, const Backend& backend);

  const at::Tensor& weights() const { return weights_; }

  void Step(const at::Tensor& gradient, UpdateRates rates) const;

 private:
  // `number` counts the steps of the range's group.
  void StepRange(const WeightRange& range, at::Tensor gradient, double number, double rate) const;

  const SharedModel& model_;
  OptimizerSettings settings_;
  std::vector<WeightRange> ranges_;
  at::Tensor weights_;
  at::Tensor target_;
  at::Tensor first_;
  at::Tensor second_;
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_TORCH_UPDATE_RULE_H_
