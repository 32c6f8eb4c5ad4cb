#include "engines/cpu/kernel_engine.h"

#include <xmmintrin.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <variant>
#include <vector>

#include "common/error.h"
#include "engines/cpu/network.h"
#include "objectives/optimizer_rule.h"

namespace hogpen::cpu {
namespace {

// Has this thread treat denormals as zeros while it lives. The moments of a dead unit decay into
// that range, where some processors take a hundred times as long.
class FlushDenormals {
 public:
  FlushDenormals() : saved_(_mm_getcsr()) { _mm_setcsr(saved_ | kFlushResults | kFlushOperands); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { _mm_setcsr(saved_); }

 private:
  static constexpr unsigned kFlushResults = 1U << 15;
  static constexpr unsigned kFlushOperands = 1U << 6;

  unsigned saved_;
};

void CheckRange(const char* what, int64_t value, int64_t low, int64_t high) {
  if (value >= low && value <= high) return;
  throw RunError(std::string("the CPU engine got ") + std::to_string(value) + " as " + what +
                 "; expected " + std::to_string(low) + " to " + std::to_string(high));
}

// In blocks of a fixed size, which divides any flat buffer's, so that the compiler uses vectors.
[[gnu::noinline]] void MoveTarget(float* __restrict target, const float* __restrict online,
                                  int64_t size, float rate) {
  constexpr int kBlock = 16;
  for (int64_t first = 0; first < size; first += kBlock) {
    for (int i = 0; i < kBlock; ++i)
      target[first + i] = ((1 - rate) * target[first + i]) + (rate * online[first + i]);
  }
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

class KernelOptimizer final : public Optimizer {
 public:
  KernelOptimizer(const Kernels& kernels, const EngineSpec& spec)
      : kernels_(kernels), model_(*spec.model), settings_(spec.optimizer) {}

  void Apply(std::span<const float> gradient, float learning_rate) override {
    const int64_t size = model_.architecture().flat_size();
    CheckRange("the gradient's size", std::ssize(gradient), size, size);
    const FlushDenormals flush;
    kernels_.update({.step = PlanStep(settings_, model_.BeginUpdate(), learning_rate),
                     .size = size,
                     .gradient = gradient.data(),
                     .weights = model_.weights(Weights::kOnline).data(),
                     .first_moment = model_.first_moment().data(),
                     .second_moment = model_.second_moment().data()});
    model_.MarkChanged(Weights::kOnline);
  }

 private:
  const Kernels& kernels_;
  const SharedModel& model_;
  OptimizerSettings settings_;
};

class KernelTrainer final : public Trainer {
 public:
  KernelTrainer(const Kernels& kernels, const EngineSpec& engine, const TrainerSpec& spec)
      : kernels_(kernels),
        spec_(spec),
        model_(*engine.model),
        outputs_(model_.architecture().training().head_outputs()),
        label_bytes_(Table::Bytes(LabelsOf(spec.objective), spec.rows)),
        network_(kernels, *engine.model,
                 {.max_rows = spec.rows,
                  .reread = spec.reread,
                  .backward = true,
                  .steps = spec.sequence}),
        places_(spec.rows),
        optimizer_(kernels, engine) {}

  void Submit(const TrainingBatch& batch) override {
    Check(batch);
    const FlushDenormals flush;
    network_.Refresh();
    const int64_t rows = std::ssize(batch.rows);
    const int64_t sequences = rows / spec_.sequence;
    for (int64_t sequence = 0, i = 0; sequence < sequences; ++sequence) {
      for (int64_t place = sequence; place < rows; place += sequences, ++i) {
        network_.Load(batch.inputs->bytes(batch.rows[i]), places_[i] = place);
      }
    }
    const float* const outputs = network_.Forward(rows);
    last_outputs_ = {outputs, static_cast<size_t>(rows * outputs_)};
    result_ = std::visit(
        [&](const auto& loss) { return MeanLoss(loss, batch.labels->View(), outputs, rows); },
        batch.objective != nullptr ? *batch.objective : spec_.objective);
    network_.Backward(rows);
    if (spec_.use == GradientUse::kDiscard) return;

    result_.gradient_norm = GradientNorm(rows);
    if (!std::isfinite(result_.gradient_norm)) return;
    Clip();
    if (spec_.use != GradientUse::kApply) return;
    optimizer_.Apply(gradient(), batch.learning_rate);
    if (batch.target_rate == 0) return;
    MoveTarget(model_.weights(Weights::kTarget).data(), model_.weights(Weights::kOnline).data(),
               std::ssize(gradient()), batch.target_rate);
    model_.MarkChanged(Weights::kTarget);
  }

  TrainingResult result() const override { return result_; }
  std::span<const float> gradient() const override { return network_.gradient(); }
  std::span<const float> outputs() const override { return last_outputs_; }

 private:
  void Check(const TrainingBatch& batch) const {
    CheckRange("the number of rows", std::ssize(batch.rows), 1, spec_.rows);
    CheckRange("the rows after the last sequence", std::ssize(batch.rows) % spec_.sequence, 0, 0);
    CheckRange("the labels' size", std::ssize(batch.labels->bytes()), label_bytes_, label_bytes_);
    for (const int32_t row : batch.rows) CheckRange("a row", row, 0, batch.inputs->spec().rows - 1);
  }

  // Also gives the network the loss's gradient.
  template <typename Loss>
  TrainingResult MeanLoss(const Loss& loss, const TableView& labels, const float* outputs,
                          int64_t rows) {
    const float share = 1.0F / static_cast<float>(rows);
    TrainingResult result;
    double total = 0;
    for (int64_t i = 0; i < rows; ++i) {
      const int64_t at = places_[i] * outputs_;
      total += loss({outputs + at, outputs_, labels, i, share, network_.output_gradient() + at,
                     result.statistics.data()});
    }
    result.loss = static_cast<float>(total / rows);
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
  const SharedModel& model_;
  int outputs_;
  int64_t label_bytes_;
  Network network_;
  std::vector<int64_t> places_;  // Of the batch's rows among the network's.
  KernelOptimizer optimizer_;
  TrainingResult result_;
  std::span<const float> last_outputs_;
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
