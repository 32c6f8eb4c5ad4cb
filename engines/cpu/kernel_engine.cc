#include "engines/cpu/kernel_engine.h"

#include <xmmintrin.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "common/error.h"
#include "engines/adam_floor.h"
#include "engines/cpu/network.h"
#include "engines/row_loss.h"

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

class KernelPredictor final : public Predictor {
 public:
  KernelPredictor(const Kernels& kernels, const SharedModel& model, const PredictorSpec& spec)
      : max_rows_(spec.max_rows),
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
        const std::span<const float> chunk = network_.Forward(loaded);
        outputs_.insert(outputs_.end(), chunk.begin(), chunk.end());
        loaded = 0;
      }
    }
  }

  std::span<const float> outputs() const override { return outputs_; }

 private:
  // More rows at once would gain no speed, and cost memory and cache.
  static constexpr int kChunkRows = 64;

  int max_rows_;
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
    const auto step = static_cast<double>(model_.BeginUpdate());
    const bool adam = settings_.kind == OptimizerKind::kAdam;
    const double first_correction = adam ? 1 - std::pow(settings_.beta1, step) : 1;
    const double second_correction = adam ? 1 - std::pow(settings_.beta2, step) : 1;

    const FlushDenormals flush;
    kernels_.update(
        {.kind = settings_.kind,
         .size = size,
         .gradient = gradient.data(),
         .weights = model_.weights(Weights::kOnline).data(),
         .first_moment = model_.first_moment().data(),
         .second_moment = model_.second_moment().data(),
         .step_size = static_cast<float>(learning_rate / first_correction),
         .first_rate = static_cast<float>(1 - settings_.beta1),
         .second_rate = static_cast<float>(1 - (adam ? settings_.beta2 : settings_.alpha)),
         .root_scale = static_cast<float>(1 / std::sqrt(second_correction)),
         // With none, the gaps would become 0 / 0.
         .epsilon =
             std::max(static_cast<float>(settings_.epsilon), std::numeric_limits<float>::min()),
         .second_floor = AdamFloor(settings_)});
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
        outputs_(engine.model->architecture().outputs()),
        network_(kernels, *engine.model,
                 {.max_rows = spec.rows, .reread = spec.reread, .backward = true}),
        optimizer_(kernels, engine) {}

  void Submit(const TrainingBatch& batch) override {
    Check(batch);
    const FlushDenormals flush;
    network_.Refresh();
    for (int i = 0; i < spec_.rows; ++i) network_.Load(batch.inputs->bytes(batch.rows[i]), i);
    result_ = {.loss = Loss(batch, network_.Forward(spec_.rows))};
    network_.Backward(spec_.rows);
    if (spec_.use == GradientUse::kDiscard) return;

    result_.gradient_norm = GradientNorm();
    if (!std::isfinite(result_.gradient_norm)) return;
    Clip();
    if (spec_.use == GradientUse::kApply) optimizer_.Apply(gradient(), batch.learning_rate);
  }

  TrainingResult result() const override { return result_; }
  std::span<const float> gradient() const override { return network_.gradient(); }

 private:
  void Check(const TrainingBatch& batch) const {
    CheckRange("the number of rows", std::ssize(batch.rows), spec_.rows, spec_.rows);
    CheckRange("the number of actions", std::ssize(batch.actions), spec_.rows, spec_.rows);
    CheckRange("the number of targets", std::ssize(batch.targets), spec_.rows, spec_.rows);
    for (const int32_t row : batch.rows) CheckRange("a row", row, 0, batch.inputs->spec().rows - 1);
    const bool policy = spec_.loss.kind == LossKind::kActorCritic;
    if (policy) {
      CheckRange("the number of advantages", std::ssize(batch.advantages), spec_.rows, spec_.rows);
    }
    for (const int32_t action : batch.actions) {
      CheckRange("an action", action, policy ? 0 : kLargestOutput, outputs_ - (policy ? 2 : 1));
    }
  }

  // Also gives the network the loss's gradient.
  float Loss(const TrainingBatch& batch, std::span<const float> outputs) {
    const float share = 1.0F / static_cast<float>(spec_.rows);
    double total = 0;
    for (int64_t i = 0; i < spec_.rows; ++i) {
      total += RowLoss(spec_.loss,
                       {.outputs = &outputs[i * outputs_],
                        .columns = static_cast<int>(outputs_),
                        .action = batch.actions[i],
                        .target = batch.targets[i],
                        .advantage = batch.advantages.empty() ? 0 : batch.advantages[i]},
                       share, network_.output_gradient() + (i * outputs_));
    }
    return static_cast<float>(total / spec_.rows);
  }

  float GradientNorm() const {
    // The loss's bounded slope can hide an infinite target, and an activation an infinite input.
    if (!std::isfinite(result_.loss) || !network_.InputIsFinite(spec_.rows)) {
      return std::numeric_limits<float>::quiet_NaN();
    }
    return static_cast<float>(
        std::sqrt(kernels_.sum_squares(gradient().data(), std::ssize(gradient()))));
  }

  void Clip() {
    const float scale = spec_.max_norm / (result_.gradient_norm + 1e-6F);
    if (spec_.max_norm <= 0 || scale >= 1) return;
    const std::span<float> values = network_.gradient();
    kernels_.scale_floats(values.data(), std::ssize(values), scale, values.data());
  }

  const Kernels& kernels_;
  TrainerSpec spec_;
  int64_t outputs_;
  Network network_;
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
