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
#include "engines/torch/formula.h"
#include "engines/torch/network.h"
#include "engines/torch/tensors.h"
#include "engines/torch/update_rule.h"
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

class EagerPredictor : public Predictor {
 public:
  EagerPredictor(const EngineSpec& engine, const Backend& backend, const PredictorSpec& spec)
      : model_(*engine.model),
        architecture_(spec.GraphOf(model_)),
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
        read_back_(backend.MakeReadBack(reported().numel())),
        priorities_(spec.prioritizes ? backend.MakeReadBack(spec.rows) : nullptr) {
    if (spec.use != GradientUse::kDiscard) slots_ = BorrowTrained(architecture_.graph(), gradient_);
    const Table labels = spec.MakeLabels();
    const std::vector<int32_t> rows(spec.rows);
    Differentiate(ZeroRows(spec.rows, architecture_.input(), report_.device()),
                  {.rows = rows, .labels = &labels});
    read_back_->Start(reported());
    read_back_->Finish();
  }

  void Submit(const TrainingBatch& batch) override {
    WithShortErrors([&] {
      const TorchScope scope(/*gradients=*/false);
      rows_.resize(batch.rows.size());
      std::ranges::transform(batch.rows, rows_.begin(), RowOf);
      Differentiate(backend_.Fetch({batch.inputs, rows_, batch.predicted}), batch);
      if (spec_.use == GradientUse::kApply && std::isfinite(result_[0].item<float>())) {
        rule_.Step(gradient_, batch.rates);
        unannounced_ = true;
        moves_target_ = batch.rates.target_rate > 0;
      }
      read_back_->Start(reported());
      Ready();
    });
  }

  bool Ready() override {
    if (!read_back_->Ready()) return false;
    if (std::exchange(unannounced_, false)) model_.MarkChanged(Weights::kOnline);
    if (std::exchange(moves_target_, false)) model_.MarkChanged(Weights::kTarget);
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

  std::span<const float> priorities() const override { return priorities_->values(); }

 private:
  static constexpr int kResultFloats = 2 + kMaxLossStatistics;

  int64_t kept_floats() const {
    return spec_.use == GradientUse::kDiscard ? 0 : architecture_.flat_size();
  }
  const at::Tensor& reported() const {
    return spec_.use == GradientUse::kExport ? report_ : result_;
  }

  // The means of the loss and of its statistics.
  std::vector<at::Tensor> Means(const at::Tensor& stored, const TrainingBatch& batch) {
    const TorchScope scope(/*gradients=*/true);
    at::Tensor outputs = network_.Forward(stored, spec_.sequence);
    std::vector<at::Tensor> labels = ColumnsOn(stored.device(), *batch.labels, stored.size(0));
    at::Tensor counted;
    if (!std::ranges::all_of(batch.rows, Counts)) {
      counted = BorrowVector(batch.rows).ge(0).nonzero().flatten().to(stored.device());
      outputs = outputs.index_select(0, counted);
      for (at::Tensor& label : labels) label = label.index_select(0, counted);
    }
    std::vector<at::Tensor> figures = LossFigures(*spec_.loss, outputs, labels, batch.coefficients);
    if (priorities_) {
      const at::Tensor own = figures.back().detach().contiguous();
      priorities_->Start(counted.defined()
                             ? own.new_zeros({stored.size(0), 1}).index_copy_(0, counted, own)
                             : own);
    }
    figures.pop_back();
    for (at::Tensor& figure : figures) figure = figure.mean();
    return figures;
  }

  // Fills `gradient_` and `result_`.
  void Differentiate(const at::Tensor& stored, const TrainingBatch& batch) {
    const std::vector<at::Tensor> means = Means(stored, batch);
    const std::vector<at::Tensor> gradients = Backward(means[0], {}, network_.trained());
    result_.narrow(0, 1, std::ssize(means)).copy_(at::stack(means));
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
  bool moves_target_ = false;      // Likewise for the target weights.
  std::vector<int32_t> rows_;      // Of the batch, whether or not they count.
  std::unique_ptr<ReadBack> read_back_;
  std::unique_ptr<ReadBack> priorities_;  // Done before the one above.
};

class EagerOptimizer : public Optimizer {
 public:
  EagerOptimizer(const EngineSpec& engine, const Backend& backend)
      : model_(*engine.model), rule_(engine, backend), read_back_(backend.MakeReadBack(1)) {}

  void Apply(std::span<const float> gradient, float learning_rate) override {
    WithShortErrors([&] {
      const TorchScope scope(/*gradients=*/false);
      rule_.Step(BorrowVector(gradient).to(rule_.weights().device()), {learning_rate});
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
