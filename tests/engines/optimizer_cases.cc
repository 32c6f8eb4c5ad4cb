// Every engine's optimizers, against their definitions in double precision.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <vector>

#include "tests/engines/engine_suite.h"
#include "tests/engines/models.h"

namespace hogpen {
namespace {

constexpr float kRate = 0.01F;

struct Matrix {
  double at(int64_t row, int64_t column) const { return values[(row * columns) + column]; }

  int64_t rows = 0;
  int64_t columns = 0;
  std::vector<double> values = std::vector<double>(rows * columns);
};

// X X' Y.
Matrix GramTimes(const Matrix& x, const Matrix& y) {
  Matrix product{y.rows, y.columns};
  for (int64_t i = 0; i < x.rows; ++i) {
    for (int64_t j = 0; j < x.rows; ++j) {
      double gram = 0;
      for (int64_t k = 0; k < x.columns; ++k) gram += x.at(i, k) * x.at(j, k);
      for (int64_t k = 0; k < y.columns; ++k)
        product.values[(i * y.columns) + k] += gram * y.at(j, k);
    }
  }
  return product;
}

// As in torch.optim.Muon with adjust_lr_fn="match_rms_adamw".
std::vector<double> Orthogonalized(Matrix x) {
  double squares = 0;
  for (const double value : x.values) squares += value * value;
  for (double& value : x.values) value /= std::max(std::sqrt(squares), 1e-7);
  for (int step = 0; step < 5; ++step) {
    const Matrix cubic = GramTimes(x, x);
    const Matrix quintic = GramTimes(x, cubic);
    for (size_t i = 0; i < x.values.size(); ++i) {
      x.values[i] =
          (3.4445 * x.values[i]) - (4.775 * cubic.values[i]) + (2.0315 * quintic.values[i]);
    }
  }
  for (double& value : x.values) value *= 0.2 * std::sqrt(std::max(x.rows, x.columns));
  return x.values;
}

// One torch.optim optimizer for each parameter, and a Polyak average of the weights from zero.
class PlainOptimizer {
 public:
  explicit PlainOptimizer(const Rig& rig)
      : rig_(rig),
        settings_(rig.engine().spec().optimizer),
        start_(rig.Download()),
        weights_(start_.begin(), start_.end()),
        target_(start_.size()),
        first_(start_.size()),
        second_(start_.size()) {}

  void Apply(std::span<const float> gradient, UpdateRates rates) {
    ++updates_;
    const Architecture& model = rig_.model().architecture();
    std::vector<TensorSlot> stepped;
    for (int index = 0; const Parameter& parameter : model.graph().parameters()) {
      const ParameterGroup* group = nullptr;
      for (const ParameterGroup& other : model.groups()) {
        if (other.first <= index) group = &other;
      }
      ++index;
      if (updates_ % group->every != 0) continue;
      stepped.push_back(parameter.slot);
      Step(parameter, gradient, rates.learning_rate, group->decays ? settings_.weight_decay : 0,
           updates_ / group->every);
    }
    for (size_t i = 0; i < target_.size(); ++i)
      target_[i] = std::lerp(target_[i], weights_[i], double{rates.target_rate});
    for (const TensorSlot& slot : stepped) {
      if (settings_.unit_norm && slot.shape.size() > 1) RestoreLengths(slot);
    }
  }

  // Tensor by tensor, so that a small one counts too.
  void ExpectSameWeights() const {
    const std::vector<float> moved = Moved(rig_, start_);
    for (const auto& [name, slot] : rig_.model().architecture().Tensors()) {
      std::vector<float> expected;
      for (int64_t i = slot.offset; i < slot.offset + slot.size; ++i)
        expected.push_back(static_cast<float>(weights_[i] - start_[i]));
      // The floor allows for the rounding of the weights themselves.
      EXPECT_LT(RelativeError(std::span(moved).subspan(slot.offset, slot.size), expected,
                              2e-3 * Norm(std::span(start_).subspan(slot.offset, slot.size))),
                kTolerance)
          << name << " after update " << updates_;
    }
    const std::vector<float> target(target_.begin(), target_.end());
    EXPECT_LT(RelativeError(rig_.Download(Weights::kTarget), target), 1e-5);
    EXPECT_EQ(rig_.model().updates(), updates_);
  }

 private:
  void RestoreLengths(const TensorSlot& slot) {
    const int64_t columns = slot.size / slot.shape[0];
    for (int64_t first = slot.offset; first < slot.offset + slot.size; first += columns) {
      const std::span row = std::span(weights_).subspan(first, columns);
      const double length = std::sqrt(std::inner_product(row.begin(), row.end(), row.begin(), 0.0));
      for (double& weight : row) weight /= length;
    }
  }

  void Step(const Parameter& parameter, std::span<const float> gradient, double rate, double decay,
            int step) {
    const TensorSlot& slot = parameter.slot;
    const OptimizerKind kind = settings_.kind;
    const bool decoupled = kind == OptimizerKind::kAdamW || kind == OptimizerKind::kMuon;
    const bool muon =
        kind == OptimizerKind::kMuon && parameter.role == Parameter::kBody && slot.shape.size() > 1;
    std::vector<double> directions;
    for (int64_t i = slot.offset; i < slot.offset + slot.size; ++i) {
      const double g = gradient[i] + (decoupled ? 0 : decay * weights_[i]);
      if (muon) {
        first_[i] = std::lerp(g, first_[i], settings_.momentum);
        directions.push_back(std::lerp(g, first_[i], settings_.momentum));
      } else if (kind == OptimizerKind::kSgd) {
        directions.push_back(g);
      } else if (kind == OptimizerKind::kRmsProp) {
        second_[i] = std::lerp(g * g, second_[i], settings_.alpha);
        directions.push_back(g / (std::sqrt(second_[i]) + settings_.epsilon));
      } else {
        first_[i] = std::lerp(g, first_[i], settings_.beta1);
        second_[i] = std::lerp(g * g, second_[i], settings_.beta2);
        directions.push_back(
            first_[i] / (1 - std::pow(settings_.beta1, step)) /
            (std::sqrt(second_[i] / (1 - std::pow(settings_.beta2, step))) + settings_.epsilon));
      }
    }
    if (muon) directions = Orthogonalized({slot.shape[0], slot.size / slot.shape[0], directions});
    for (int64_t i = 0; i < slot.size; ++i) {
      double& weight = weights_[slot.offset + i];
      weight -= rate * (directions[i] + (decoupled ? decay * weight : 0));
    }
  }

  const Rig& rig_;
  OptimizerSettings settings_;
  std::vector<float> start_;
  std::vector<double> weights_;
  std::vector<double> target_;
  std::vector<double> first_;
  std::vector<double> second_;
  int updates_ = 0;
};

// With a tiny epsilon, a gradient that is only rounding error would make a full-sized step.
std::vector<OptimizerSettings> AllOptimizers() {
  std::vector<OptimizerSettings> all;
  for (const OptimizerKind kind :
       {OptimizerKind::kSgd, OptimizerKind::kRmsProp, OptimizerKind::kAdam, OptimizerKind::kAdamW,
        OptimizerKind::kMuon}) {
    for (const double decay : {0.0, 0.7}) {
      all.push_back({.kind = kind,
                     .beta1 = 0.8,
                     .beta2 = 0.95,
                     .alpha = 0.9,
                     .epsilon = 1e-2,
                     .momentum = 0.6,
                     .weight_decay = decay});
    }
  }
  all.push_back({.epsilon = 1e-2, .weight_decay = 0.1, .unit_norm = true});
  return all;
}

std::string Describe(const OptimizerSettings& settings) {
  return "optimizer " + std::to_string(static_cast<int>(settings.kind)) + ", weight decay " +
         std::to_string(settings.weight_decay);
}

// It has a convolution's kernel, and a wide, a tall and a square matrix.
Architecture Matrices() {
  const LayerSpec tanh{LayerKind::kTanh};
  const std::vector<LayerSpec> body = {{LayerKind::kConv, 5, 3, 2, 1}, {LayerKind::kFlatten},
                                       {LayerKind::kLinear, 11},       {LayerKind::kLayerNorm},
                                       {LayerKind::kLinear, 37},       tanh,
                                       {LayerKind::kLinear, 37},       tanh};
  return {{.shape = {2, 7, 6}}, body, {{.outputs = 3}}};
}

// A GPU trains it in one kernel.
Architecture Dense() {
  const LayerSpec tanh{LayerKind::kTanh};
  const std::vector<LayerSpec> body = {
      {LayerKind::kLinear, 19}, tanh, {LayerKind::kLinear, 9}, tanh};
  return {{.shape = {6}}, body, {{.outputs = 3}}};
}

Architecture InGroups(Architecture model) {
  model.set_groups({{.name = "slow", .every = 2},
                    {.name = "undecayed", .first = 2, .decays = false},
                    {.name = "slower", .first = 4, .every = 3}});
  return model;
}

TEST_P(EngineTest, OptimizersFollowTheirDefinition) {
  for (const Architecture& model : {Matrices(), InGroups(Matrices())}) {
    for (const OptimizerSettings& settings : AllOptimizers()) {
      SCOPED_TRACE(Describe(settings) + ", groups " + std::to_string(model.groups().size()));
      const Rig rig(GetParam(), model, {.optimizer = settings});
      PlainOptimizer expected(rig);
      for (int step = 1; step <= 6; ++step) {
        const std::vector<float> gradient = RandomGradient(model, step);
        // A new optimizer each time: the statistics belong to the model.
        rig.engine().MakeOptimizer()->Apply(gradient, kRate);
        expected.Apply(gradient, {kRate});
        if (step == 1 || step == 6) expected.ExpectSameWeights();
      }
    }
  }
}

TEST_P(EngineTest, TrainersStepEachGroupAndMoveTheTargetWeights) {
  constexpr int kCount = 48;
  for (const Architecture& model : {InGroups(Matrices()), InGroups(Dense())}) {
    for (const OptimizerSettings& settings : AllOptimizers()) {
      if (settings.weight_decay == 0) continue;
      SCOPED_TRACE(Describe(settings) + ": " + Describe(model));
      const Rig rig(GetParam(), model, {.optimizer = settings});
      const auto exporting = rig.MakeTrainer({.rows = kCount, .max_norm = 0.2F});
      const auto applying =
          rig.MakeTrainer({.rows = kCount, .use = GradientUse::kApply, .max_norm = 0.2F});
      PlainOptimizer expected(rig);
      for (int step = 1; step <= 4; ++step) {
        Batch batch(model, kCount, step);
        batch.rates = {kRate * static_cast<float>(step), step == 3 ? 0 : 0.25F};
        rig.Train(*exporting, batch);
        expected.Apply(exporting->gradient(), batch.rates);
        const int64_t version = rig.model().version(Weights::kTarget);
        rig.Train(*applying, batch);
        EXPECT_EQ(rig.model().version(Weights::kTarget) > version, batch.rates.target_rate > 0);
      }
      expected.ExpectSameWeights();
    }
  }
}

TEST_P(EngineTest, AnAdamStepStaysSmallWhenARaceHasLostTheSecondMoment) {
  const SharedModel model(Tiny(), 1);
  model.SetUpdates(10'000);
  model.first_moment()[0] = 0.1F;
  const std::span<float> weights = model.weights(Weights::kOnline);
  const float before = weights[0];
  const std::unique_ptr<Engine> engine = GetParam().make({.model = &model});
  engine->MakeOptimizer()->Apply(std::vector<float>(weights.size()), kRate);
  engine->Download(weights);
  EXPECT_GT(before - weights[0], 0);
  EXPECT_LT(before - weights[0], 8 * kRate);
}

}  // namespace
}  // namespace hogpen
