#include "engines/torch/update_rule.h"

#include <cmath>
#include <cstdint>

namespace hogpen {
namespace {

at::Tensor Orthogonalized(const at::Tensor& matrix) {
  if (matrix.size(0) > matrix.size(1)) return Orthogonalized(matrix.t()).t();
  at::Tensor x = matrix.div(matrix.norm().clamp_min(Muon::kLeastNorm));
  for (int step = 0; step < Muon::kSteps; ++step) {
    const at::Tensor gram = x.mm(x.t());
    x = x.addmm(gram.addmm(gram, gram, Muon::kB, Muon::kC), x, Muon::kA);
  }
  return x.mul_(Muon::Scale(x.size(1)));
}

}  // namespace

UpdateRule::UpdateRule(const EngineSpec& engine, const Backend& backend)
    : model_(*engine.model),
      settings_(engine.optimizer),
      ranges_(RangesOf(model_.architecture(), settings_)),
      weights_(backend.Shared(model_.weights(Weights::kOnline))),
      target_(backend.Shared(model_.weights(Weights::kTarget))),
      first_(backend.Shared(model_.first_moment())),
      second_(backend.Shared(model_.second_moment())) {}

void UpdateRule::Step(const at::Tensor& gradient, UpdateRates rates) const {
  const int64_t number = model_.BeginUpdate();
  for (const WeightRange& range : ranges_) {
    const int every = model_.architecture().groups()[range.group].every;
    if (number % every != 0) continue;
    StepRange(range, gradient.narrow(0, range.offset, range.size),
              static_cast<double>(number) / every, rates.learning_rate);
  }
  if (rates.target_rate > 0) target_.lerp_(weights_, rates.target_rate);
  for (const WeightRange& range : ranges_) {
    if (range.unit_columns == 0 || number % model_.architecture().groups()[range.group].every != 0)
      continue;
    const at::Tensor rows =
        weights_.narrow(0, range.offset, range.size).view({-1, range.unit_columns});
    const at::Tensor lengths = rows.norm(2, {1}, /*keepdim=*/true);
    rows.div_(lengths.masked_fill(lengths.le(1e-8), 1));
  }
}

// Other actors write the moments meanwhile, so a step uses its own copies.
void UpdateRule::StepRange(const WeightRange& range, at::Tensor gradient, double number,
                           double rate) const {
  const auto own = [&](const at::Tensor& flat) { return flat.narrow(0, range.offset, range.size); };
  const at::Tensor weights = own(weights_);
  const OptimizerKind kind = settings_.kind;
  if (range.decays && (kind == OptimizerKind::kAdamW || kind == OptimizerKind::kMuon)) {
    weights.mul_(1 - (rate * settings_.weight_decay));
  } else if (range.decays) {
    gradient = gradient.add(weights, settings_.weight_decay);
  }
  if (range.matrix_rows > 0) {
    const at::Tensor mean = own(first_).lerp(gradient, 1 - settings_.momentum);
    own(first_).copy_(mean);
    const at::Tensor ahead = gradient.lerp(mean, settings_.momentum).view({range.matrix_rows, -1});
    weights.add_(Orthogonalized(ahead).flatten(), -rate);
  } else if (kind == OptimizerKind::kSgd) {
    weights.add_(gradient, -rate);
  } else if (kind == OptimizerKind::kRmsProp) {
    const at::Tensor second =
        own(second_).mul(settings_.alpha).addcmul_(gradient, gradient, 1 - settings_.alpha);
    own(second_).copy_(second);
    weights.addcdiv_(gradient, second.sqrt_().add_(settings_.epsilon), -rate);
  } else {
    const at::Tensor first = own(first_).lerp(gradient, 1 - settings_.beta1);
    const at::Tensor second =
        own(second_)
            .mul(settings_.beta2)
            .addcmul_(gradient, gradient, 1 - settings_.beta2)
            .clamp_min_(first.square().mul_(PlanStep(settings_, 1, 0).second_floor));
    own(first_).copy_(first);
    own(second_).copy_(second);
    second.sqrt_().div_(std::sqrt(1 - std::pow(settings_.beta2, number))).add_(settings_.epsilon);
    weights.addcdiv_(first, second, -rate / (1 - std::pow(settings_.beta1, number)));
  }
}

}  // namespace hogpen
