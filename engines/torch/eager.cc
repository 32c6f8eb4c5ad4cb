#include "engines/torch/eager.h"

#include <ATen/ops/_foreach_copy.h>
#include <ATen/ops/_foreach_mul.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "engines/torch/errors.h"
#include "engines/torch/losses.h"
#include "engines/torch/network.h"
#include "engines/torch/tensors.h"
#include "objectives/optimizer_rule.h"

namespace hogpen {
namespace {

at::Tensor ZeroRows(int64_t rows, const InputSpec& input, at::Device device) {
  return at::zeros(StoredShape(rows, input), at::device(device).dtype(StoredType(input)));
}

// A tensor for each column's first `rows` rows, over one copy of the table on `device`. A copy from
// pageable memory has read its source by the time it returns.
std::vector<at::Tensor> ColumnsOn(at::Device device, const Table& table, int64_t rows) {
  constexpr std::array kTypes = {at::kByte, at::kInt, at::kLong, at::kFloat, at::kDouble};
  const at::Tensor bytes = Borrow(table.bytes().data(), {std::ssize(table.bytes())}, at::kByte)
                               .to(device, at::kByte, /*non_blocking=*/true);
  std::vector<at::Tensor> columns;
  for (const Column& column : table.columns()) {
    const auto offset = static_cast<int64_t>(table.offset(static_cast<int>(columns.size())));
    columns.push_back(bytes.narrow(0, offset, rows * column.row_bytes())
                          .view(kTypes.at(static_cast<size_t>(column.type)))
                          .view({rows, column.width}));
  }
  return columns;
}

// The steps of torch.optim's SGD, RMSprop and Adam, with the flat buffer as the one parameter.
class UpdateRule {
 public:
  UpdateRule(const EngineSpec& engine, const Backend& backend)
      : model_(*engine.model),
        settings_(engine.optimizer),
        weights_(backend.Shared(model_.weights(Weights::kOnline))),
        first_(backend.Shared(model_.first_moment())),
        second_(backend.Shared(model_.second_moment())) {}

  const at::Tensor& weights() const { return weights_; }

  void Step(const at::Tensor& gradient, double learning_rate) const {
    const auto step = static_cast<double>(model_.BeginUpdate());
    switch (settings_.kind) {
      case OptimizerKind::kSgd:
        weights_.add_(gradient, -learning_rate);
        break;
      // Other actors write the moments meanwhile, so a step uses its own copies.
      case OptimizerKind::kRmsProp: {
        const at::Tensor second =
            second_.mul(settings_.alpha).addcmul_(gradient, gradient, 1 - settings_.alpha);
        second_.copy_(second);
        weights_.addcdiv_(gradient, second.sqrt_().add_(settings_.epsilon), -learning_rate);
        break;
      }
      case OptimizerKind::kAdam: {
        const at::Tensor first = first_.lerp(gradient, 1 - settings_.beta1);
        const at::Tensor second =
            second_.mul(settings_.beta2)
                .addcmul_(gradient, gradient, 1 - settings_.beta2)
                .clamp_min_(first.square().mul_(PlanStep(settings_, 1, 0).second_floor));
        first_.copy_(first);
        second_.copy_(second);
        const double first_correction = 1 - std::pow(settings_.beta1, step);
        const double second_correction = 1 - std::pow(settings_.beta2, step);
        second.sqrt_().div_(std::sqrt(second_correction)).add_(settings_.epsilon);
        weights_.addcdiv_(first, second, -learning_rate / first_correction);
        break;
      }
    }
  }

 private:
  const SharedModel& model_;
  OptimizerSettings settings_;
  at::Tensor weights_;
  at::Tensor first_;
  at::Tensor second_;
};

class EagerPredictor : public Predictor {
 public:
  EagerPredictor(const EngineSpec& engine, const Backend& backend, const PredictorSpec& spec)
      : model_(*engine.model),
        architecture_(model_.architecture()),
        backend_(backend),
        spec_(spec),
        flat_(backend.Shared(model_.weights(spec.weights))),
        network_(architecture_.graph(), flat_, /*training=*/false, backend.inference_type()),
        read_back_(backend.MakeReadBack(int64_t{spec.max_rows} * architecture_.outputs())) {
    try {
      Run(ZeroRows(spec.max_rows, architecture_.input(), flat_.device()));
    } catch (const c10::IndexError& error) {
      throw RunError(
          std::string("the model fails on observations of all zeros, on which the engine "
                      "warms up, so clamp what it looks up: ") +
          error.what_without_backtrace());
    }
    read_back_->Finish();
  }

  void Submit(std::span<const Rows> parts) override {
    WithShortErrors([&] {
      const TorchScope scope(/*gradients=*/false);
      std::vector<at::Tensor> inputs;
      for (const Rows& rows : parts) {
        if (rows.count > 0) inputs.push_back(backend_.Fetch(rows));
      }
      Run(inputs.size() == 1 ? inputs[0] : at::cat(inputs));
    });
  }
  bool Ready() override { return read_back_->Ready(); }
  void Wait() override { read_back_->Wait(); }
  std::span<const float> outputs() const override { return read_back_->values(); }

 private:
  void Run(const at::Tensor& stored) {
    const int64_t version = model_.version(spec_.weights);
    if (std::exchange(version_, version) != version || spec_.reread) network_.Refresh();
    read_back_->Start(network_.Forward(stored).to(at::kFloat).contiguous());
  }

  const SharedModel& model_;
  const Architecture& architecture_;
  const Backend& backend_;
  PredictorSpec spec_;
  at::Tensor flat_;
  Network network_;
  int64_t version_ = -1;  // Of the weights at the last Refresh.
  std::unique_ptr<ReadBack> read_back_;
};

class EagerTrainer : public Trainer {
 public:
  EagerTrainer(const EngineSpec& engine, const Backend& backend, const TrainerSpec& spec)
      : model_(*engine.model),
        architecture_(model_.architecture().training()),
        backend_(backend),
        spec_(spec),
        rule_(engine, backend),
        network_(architecture_.graph(), rule_.weights(), /*training=*/true, at::kFloat,
                 engine.train_mode),
        report_(at::zeros({kept_floats() + kResultFloats}, rule_.weights().options())),
        gradient_(report_.slice(0, 0, kept_floats())),
        result_(report_.slice(0, kept_floats())),
        target_(backend.Shared(model_.weights(Weights::kTarget))),
        read_back_(backend.MakeReadBack(reported().numel())),
        outputs_(spec.keeps_outputs
                     ? backend.MakeReadBack(int64_t{spec.rows} * architecture_.outputs())
                     : nullptr) {
    if (spec.use != GradientUse::kDiscard) slots_ = BorrowTrained(architecture_.graph(), gradient_);
    Differentiate(ZeroRows(spec.rows, architecture_.input(), report_.device()), spec.objective,
                  spec.MakeLabels());
    read_back_->Start(reported());
    read_back_->Finish();
  }

  void Submit(const TrainingBatch& batch) override {
    WithShortErrors([&] {
      const TorchScope scope(/*gradients=*/false);
      Differentiate(backend_.Fetch(batch),
                    batch.objective != nullptr ? *batch.objective : spec_.objective, *batch.labels);
      if (spec_.use == GradientUse::kApply && std::isfinite(result_[0].item<float>())) {
        rule_.Step(gradient_, batch.learning_rate);
        if (batch.target_rate > 0) target_.lerp_(rule_.weights(), batch.target_rate);
        unannounced_ = true;
      }
      read_back_->Start(reported());
      Ready();
    });
  }

  bool Ready() override {
    if (!read_back_->Ready()) return false;
    if (std::exchange(unannounced_, false)) model_.MarkChanged(Weights::kOnline);
    return true;
  }
  void Wait() override { read_back_->Wait(); }

  TrainingResult result() const override {
    const std::span<const float> values = read_back_->values().last(kResultFloats);
    TrainingResult result{.loss = values[1], .gradient_norm = values[0]};
    std::ranges::copy(values.subspan(2), result.statistics.begin());
    return result;
  }
  std::span<const float> gradient() const override {
    return read_back_->values().first(read_back_->values().size() - kResultFloats);
  }

  std::span<const float> outputs() const override { return outputs_->values(); }

 private:
  static constexpr int kResultFloats = 2 + kMaxLossStatistics;

  int64_t kept_floats() const {
    return spec_.use == GradientUse::kDiscard ? 0 : architecture_.flat_size();
  }
  const at::Tensor& reported() const {
    return spec_.use == GradientUse::kExport ? report_ : result_;
  }

  TorchLoss Loss(const at::Tensor& stored, const Objective& objective, const Table& labels) {
    const TorchScope scope(/*gradients=*/true);
    const at::Tensor outputs = network_.Forward(stored, spec_.sequence);
    if (outputs_) outputs_->Start(outputs.detach().contiguous());
    return MeanLoss(objective, outputs, ColumnsOn(stored.device(), labels, stored.size(0)));
  }

  // Fills `gradient_` and `result_`.
  void Differentiate(const at::Tensor& stored, const Objective& objective, const Table& labels) {
    auto [loss, figures] = Loss(stored, objective, labels);
    const std::vector<at::Tensor> gradients = Backward(loss, {}, network_.trained());
    figures.insert(figures.begin(), loss);
    result_.narrow(0, 1, std::ssize(figures)).copy_(at::stack(figures));
    if (spec_.use == GradientUse::kDiscard) return;
    at::_foreach_copy_(slots_, gradients);
    // Unlike norm(), sum() adds pairwise on a CPU, which stays accurate over millions of values.
    const at::Tensor norm = gradient_.square().sum().sqrt();
    result_[0].copy_(norm);
    if (spec_.max_norm > 0) {
      // The gaps between the slots must stay zeros, even if the factor is a NaN.
      at::_foreach_mul_(slots_, norm.add(1e-6).reciprocal_().mul_(spec_.max_norm).clamp_max_(1));
    }
  }

  const SharedModel& model_;
  const Architecture& architecture_;
  const Backend& backend_;
  TrainerSpec spec_;
  UpdateRule rule_;
  Network network_;
  at::Tensor report_;  // `gradient_`, then `result_`, so that one read-back takes both.
  at::Tensor gradient_;
  at::Tensor result_;              // The norm, the loss and its statistics.
  std::vector<at::Tensor> slots_;  // Each parameter's part of `gradient_`.
  bool unannounced_ = false;       // An update has been submitted, and MarkChanged is still due.
  at::Tensor target_;
  std::unique_ptr<ReadBack> read_back_;
  std::unique_ptr<ReadBack> outputs_;  // Done before the one above.
};

class EagerOptimizer : public Optimizer {
 public:
  EagerOptimizer(const EngineSpec& engine, const Backend& backend)
      : model_(*engine.model), rule_(engine, backend), read_back_(backend.MakeReadBack(1)) {}

  void Apply(std::span<const float> gradient, float learning_rate) override {
    WithShortErrors([&] {
      const TorchScope scope(/*gradients=*/false);
      rule_.Step(BorrowVector(gradient).to(rule_.weights().device()), learning_rate);
      // Reading a weight back waits for the step.
      read_back_->Start(rule_.weights().slice(0, 0, 1));
      read_back_->Finish();
    });
    model_.MarkChanged(Weights::kOnline);
  }

 private:
  const SharedModel& model_;
  UpdateRule rule_;
  std::unique_ptr<ReadBack> read_back_;
};

template <typename T, typename... Arguments>
std::unique_ptr<T> Make(const Arguments&... arguments) {
  return WithShortErrors([&] {
    const TorchScope scope(/*gradients=*/false);
    return std::make_unique<T>(arguments...);
  });
}

}  // namespace

std::unique_ptr<Predictor> MakeEagerPredictor(const EngineSpec& engine, const Backend& backend,
                                              const PredictorSpec& spec) {
  return Make<EagerPredictor>(engine, backend, spec);
}

std::unique_ptr<Trainer> MakeEagerTrainer(const EngineSpec& engine, const Backend& backend,
                                          const TrainerSpec& spec) {
  return Make<EagerTrainer>(engine, backend, spec);
}

std::unique_ptr<Optimizer> MakeEagerOptimizer(const EngineSpec& engine, const Backend& backend) {
  return Make<EagerOptimizer>(engine, backend);
}

}  // namespace hogpen
