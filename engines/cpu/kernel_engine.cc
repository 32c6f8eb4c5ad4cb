#include "engines/cpu/kernel_engine.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "common/error.h"
#include "engines/cpu/flush_denormals.h"
#include "engines/cpu/formula_runner.h"
#include "engines/cpu/kernel_optimizer.h"
#include "engines/cpu/network.h"
#include "objectives/optimizer_rule.h"

namespace hogpen::cpu {
namespace {

void CheckRange(const char* what, int64_t value, int64_t low, int64_t high) {
  if (value >= low && value <= high) return;
  throw RunError(std::string("the CPU engine got ") + std::to_string(value) + " as " + what +
                 "; expected " + std::to_string(low) + " to " + std::to_string(high));
}

class KernelPredictor final : public Predictor {
 public:
  KernelPredictor(const Kernels& kernels, const SharedModel& model, const PredictorSpec& spec)
      : max_rows_(spec.max_rows),
        head_outputs_(model.architecture().head_outputs()),
        state_(model.architecture().input().state),
        network_(kernels, model,
                 {.max_rows = std::min(spec.max_rows, kChunkRows),
                  .weights = spec.weights,
                  .reread = spec.reread}) {
    outputs_.reserve(static_cast<size_t>(spec.max_rows) * model.architecture().outputs());
  }

  void Submit(std::span<const Rows> parts) override {
    int64_t total = 0;
    for (const Rows& part : parts) total += part.count;
    CheckRange("the number of rows", total, 1, max_rows_);

    const FlushDenormals flush;
    network_.Refresh();
    outputs_.clear();
    int loaded = 0;
    for (const Rows& part : parts) {
      for (int done = 0; done < part.count;) {
        const int count = std::min(part.count - done, kChunkRows - loaded);
        network_.Load(part.buffer->Take(part.first + done, count), loaded);
        done += count;
        loaded += count;
        total -= count;
        if (loaded < kChunkRows && total > 0) continue;
        Keep(network_.Forward(loaded), loaded);
        loaded = 0;
      }
    }
  }

  std::span<const float> outputs() const override { return outputs_; }

 private:
  // More rows at once would gain no speed, and cost memory and cache.
  static constexpr int kChunkRows = 64;

  void Keep(const float* heads, int64_t rows) {
    const auto append = [&](const float* from, int64_t size) {
      outputs_.insert(outputs_.end(), from, from + size);
    };
    if (state_ == 0) return append(heads, rows * head_outputs_);
    for (int64_t row = 0; row < rows; ++row) {
      append(heads + (row * head_outputs_), head_outputs_);
      append(network_.next_state() + (row * state_), state_);
    }
  }

  int max_rows_;
  int64_t head_outputs_;
  int64_t state_;
  Network network_;
  std::vector<float> outputs_;
};

class KernelTrainer final : public Trainer {
 public:
  KernelTrainer(const Kernels& kernels, const EngineSpec& engine, const TrainerSpec& spec)
      : kernels_(kernels),
        spec_(spec),
        outputs_(engine.model->architecture().training().head_outputs()),
        label_bytes_(Table::Bytes(spec.loss->columns(), spec.rows)),
        network_(kernels, *engine.model,
                 {.max_rows = spec.rows,
                  .reread = spec.reread,
                  .backward = true,
                  .steps = spec.sequence}),
        places_(spec.rows),
        loss_(*spec.loss, spec.rows, kernels),
        figures_(static_cast<size_t>(spec.rows) * spec.loss->figures()),
        priorities_(spec.rows),
        optimizer_(kernels, engine) {}

  void Submit(const TrainingBatch& batch) override {
    Check(batch);
    const FlushDenormals flush;
    network_.Refresh();
    const int64_t rows = std::ssize(batch.rows);
    const int64_t sequences = rows / spec_.sequence;
    for (int64_t sequence = 0, i = 0; sequence < sequences; ++sequence) {
      for (int64_t place = sequence; place < rows; place += sequences, ++i) {
        places_[i] = static_cast<int32_t>(place);
        network_.Load(batch.inputs->bytes(RowOf(batch.rows[i])), place);
      }
    }
    result_ = MeanLoss(batch, network_.Forward(rows));
    network_.Backward(rows);
    if (spec_.use == GradientUse::kDiscard) return;

    result_.gradient_norm = GradientNorm(rows);
    if (!std::isfinite(result_.gradient_norm)) return;
    Clip();
    if (spec_.use == GradientUse::kApply) optimizer_.Apply(gradient(), batch.rates);
  }

  TrainingResult result() const override { return result_; }
  std::span<const float> gradient() const override { return network_.gradient(); }
  std::span<const float> priorities() const override { return priorities_; }

 private:
  void Check(const TrainingBatch& batch) const {
    CheckRange("the number of rows", std::ssize(batch.rows), 1, spec_.rows);
    CheckRange("the rows after the last sequence", std::ssize(batch.rows) % spec_.sequence, 0, 0);
    CheckRange("the labels' size", std::ssize(batch.labels->bytes()), label_bytes_, label_bytes_);
    for (const int32_t row : batch.rows)
      CheckRange("a row", RowOf(row), 0, batch.inputs->spec().rows - 1);
  }

  // Also gives the network the loss's gradient.
  TrainingResult MeanLoss(const TrainingBatch& batch, const float* outputs) {
    const int64_t rows = std::ssize(batch.rows);
    const int64_t count = spec_.loss->figures();
    float* const gradient = network_.output_gradient();
    std::fill_n(gradient, rows * outputs_, 0.0F);
    const int32_t* const places = spec_.sequence > 1 ? places_.data() : nullptr;
    loss_.Bind(kOutputBuffer, outputs, outputs_, places);
    loss_.Bind(kGradientBuffer, gradient, outputs_, places);
    loss_.Bind(kFigureBuffer, figures_.data(), count);
    loss_.Bind(*batch.labels);
    loss_.Run(rows, batch.coefficients);

    const float share = 1 / static_cast<float>(std::ranges::count_if(batch.rows, Counts));
    TrainingResult result;
    double total = 0;
    for (int64_t i = 0; i < rows; ++i) {
      const float* const figures = &figures_[i * count];
      priorities_[i] = figures[count - 1];
      if (!Counts(batch.rows[i])) {
        std::fill_n(gradient + (int64_t{places_[i]} * outputs_), outputs_, 0.0F);
        continue;
      }
      total += figures[0];
      for (int64_t k = 0; k + 2 < count; ++k) result.statistics[k] += figures[k + 1];
    }
    kernels_.scale_floats(gradient, rows * outputs_, share, gradient);
    result.loss = static_cast<float>(total * share);
    for (float& sum : result.statistics) sum *= share;
    return result;
  }

  float GradientNorm(int64_t rows) const {
    // The loss's bounded slope can hide an infinite target, and an activation an infinite input.
    if (!std::isfinite(result_.loss) || !network_.InputIsFinite(rows)) {
      return std::numeric_limits<float>::quiet_NaN();
    }
    return static_cast<float>(
        std::sqrt(kernels_.sum_squares(gradient().data(), std::ssize(gradient()))));
  }

  void Clip() {
    const float scale = ClippingFactor(result_.gradient_norm, spec_.max_norm);
    if (scale == 1) return;
    const std::span<float> values = network_.gradient();
    kernels_.scale_floats(values.data(), std::ssize(values), scale, values.data());
  }

  const Kernels& kernels_;
  TrainerSpec spec_;
  int outputs_;
  int64_t label_bytes_;
  Network network_;
  std::vector<int32_t> places_;  // Of the batch's rows among the network's.
  FormulaRunner loss_;
  std::vector<float> figures_;
  std::vector<float> priorities_;
  KernelOptimizer optimizer_;
  TrainingResult result_;
};

class KernelEngine final : public Engine {
 public:
  KernelEngine(const EngineSpec& spec, const Kernels& kernels) : Engine(spec), kernels_(kernels) {}

  std::string Description() const override { return std::string(kernels_.name) + " kernels"; }

  std::unique_ptr<Predictor> MakePredictor(const PredictorSpec& predictor) override {
    return std::make_unique<KernelPredictor>(kernels_, model(), predictor);
  }
  std::unique_ptr<Trainer> MakeTrainer(const TrainerSpec& trainer) override {
    return std::make_unique<KernelTrainer>(kernels_, spec(), trainer);
  }
  std::unique_ptr<Optimizer> MakeOptimizer() override {
    return std::make_unique<KernelOptimizer>(kernels_, spec());
  }

 private:
  const Kernels& kernels_;
};

}  // namespace

std::unique_ptr<Engine> MakeKernelEngine(const EngineSpec& spec, const Kernels& kernels) {
  return std::make_unique<KernelEngine>(spec, kernels);
}

}  // namespace hogpen::cpu
