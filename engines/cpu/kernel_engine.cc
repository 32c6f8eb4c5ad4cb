#include "engines/cpu/kernel_engine.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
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

[[noreturn]] void RefuseRange(const char* what, int64_t value, int64_t low, int64_t high) {
  throw RunError(std::string("the CPU engine got ") + std::to_string(value) + " as " + what +
                 "; expected " + std::to_string(low) + " to " + std::to_string(high));
}

void CheckRange(const char* what, int64_t value, int64_t low, int64_t high) {
  if (value < low || value > high) RefuseRange(what, value, low, high);
}

class KernelPredictor final : public Predictor {
 public:
  KernelPredictor(const Kernels& kernels, const SharedModel& model, const PredictorSpec& spec)
      : max_rows_(spec.max_rows),
        head_outputs_(spec.GraphOf(model).head_outputs()),
        state_(spec.GraphOf(model).input().state),
        network_(kernels, model,
                 {.max_rows = std::min(spec.max_rows, kChunkRows),
                  .weights = spec.weights,
                  .reread = spec.reread,
                  .rewarding = spec.rewarding}) {
    outputs_.reserve(spec.max_rows * (head_outputs_ + state_));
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

// The rows that go forward and backward together. The activations of a large batch would leave the
// second-level cache, so it is trained in chunks, if the weights are few enough to stay there too.
int TrainedChunk(const Architecture& model, const TrainerSpec& spec, const GradientPart* part) {
  constexpr int64_t kCachedFloats = 192 * 1024;
  constexpr int64_t kStep = 32;
  if (spec.sequence > 1 || (part != nullptr && !part->factors.empty()) ||
      2 * model.flat_size() > kCachedFloats) {
    return spec.rows;
  }
  const int64_t most = std::max(kStep, kCachedFloats / model.training().ActivationCount());
  const int64_t chunks = (spec.rows + most - 1) / most;
  return static_cast<int>(
      std::min<int64_t>(spec.rows, (((spec.rows - 1) / chunks / kStep) + 1) * kStep));
}

class KernelTrainer final : public Trainer {
 public:
  KernelTrainer(const KernelChoice& kernels, const EngineSpec& engine, const TrainerSpec& spec,
                const GradientPart* part = nullptr)
      : kernels_(kernels.trainer),
        spec_(spec),
        part_(part),
        outputs_(engine.model->architecture().training().head_outputs()),
        label_bytes_(Table::Bytes(spec.loss->columns(), spec.rows)),
        chunk_(TrainedChunk(engine.model->architecture(), spec, part)),
        network_(kernels_, *engine.model,
                 {.max_rows = chunk_,
                  .reread = spec.reread,
                  .backward = true,
                  .steps = spec.sequence,
                  .part = part}),
        earlier_(chunk_ < spec.rows ? Buffer(std::ssize(network_.gradient())) : Buffer()),
        places_(chunk_),
        labelled_(chunk_),
        loss_(*spec.loss, chunk_, kernels_),
        figures_(static_cast<size_t>(chunk_) * spec.loss->figures()),
        priorities_(spec.rows),
        optimizer_(kernels.optimizer, engine) {}

  void Submit(const TrainingBatch& batch) override {
    Check(batch);
    const FlushDenormals flush;
    network_.Refresh();
    const int64_t rows = std::ssize(batch.rows);
    const float share = 1 / static_cast<float>(std::ranges::count_if(batch.rows, Counts));
    result_ = {};
    loss_sum_ = 0;
    bool finite = true;
    for (int64_t first = 0; first < rows; first += chunk_) {
      const int64_t count = std::min<int64_t>(chunk_, rows - first);
      Load(*batch.inputs, batch.rows.subspan(first, count));
      finite &= spec_.use == GradientUse::kDiscard || network_.InputIsFinite(count);
      AddLoss(batch, first, count, network_.Forward(count), part_ == nullptr ? share : 1);
      network_.Backward(count);
      Accumulate(/*first=*/first == 0, /*last=*/first + count == rows);
    }
    result_.loss = static_cast<float>(loss_sum_ * share);
    for (float& sum : result_.statistics) sum *= share;
    if (spec_.use == GradientUse::kDiscard) return;

    // The loss's bounded slope can hide an infinite target, and an activation an infinite input.
    result_.gradient_norm = finite && std::isfinite(result_.loss)
                                ? GradientNorm()
                                : std::numeric_limits<float>::quiet_NaN();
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

  // Shuffled rows are seldom in a cache, so it asks for the start of each a few rows ahead.
  void Load(const InputBuffer& inputs, std::span<const int32_t> listed) {
    constexpr int64_t kAhead = 4;
    constexpr size_t kMostAhead = 16 * kCacheLine;
    const int64_t rows = std::ssize(listed);
    const int64_t sequences = rows / spec_.sequence;
    for (int64_t sequence = 0, i = 0; sequence < sequences; ++sequence) {
      for (int64_t place = sequence; place < rows; place += sequences, ++i) {
        const auto later = inputs.bytes(RowOf(listed[std::min(i + kAhead, rows - 1)]));
        for (size_t at = 0; at < std::min(later.size(), kMostAhead); at += kCacheLine)
          __builtin_prefetch(&later[at]);
        places_[i] = static_cast<int32_t>(place);
        network_.Load(inputs.bytes(RowOf(listed[i])), place);
      }
    }
  }

  // Of a chunk. Also gives the network the loss's gradient, times `factor`.
  void AddLoss(const TrainingBatch& batch, int64_t first, int64_t rows, const float* outputs,
               float factor) {
    const int64_t count = spec_.loss->figures();
    float* const gradient = network_.output_gradient();
    std::fill_n(gradient, rows * outputs_, 0.0F);
    const int32_t* const places = spec_.sequence > 1 ? places_.data() : nullptr;
    if (first > 0) std::iota(labelled_.begin(), labelled_.end(), first);
    loss_.Bind(kOutputBuffer, outputs, outputs_, places);
    loss_.Bind(kGradientBuffer, gradient, outputs_, places);
    loss_.Bind(kFigureBuffer, figures_.data(), count);
    loss_.Bind(*batch.labels, first > 0 ? labelled_.data() : nullptr);
    loss_.Run(rows, batch.coefficients);

    double total = 0;
    auto statistics = result_.statistics;
    for (int64_t i = 0; i < rows; ++i) {
      const float* const figures = &figures_[i * count];
      priorities_[first + i] = figures[count - 1];
      if (!Counts(batch.rows[first + i])) {
        std::fill_n(gradient + (int64_t{places_[i]} * outputs_), outputs_, 0.0F);
        continue;
      }
      total += figures[0];
      for (int64_t k = 0; k + 2 < count; ++k) statistics[k] += figures[k + 1];
    }
    loss_sum_ += total;
    result_.statistics = statistics;
    if (factor != 1) kernels_.scale_floats(gradient, rows * outputs_, factor, gradient);
  }

  // After the last chunk, the network has the gradient of them all.
  void Accumulate(bool first, bool last) {
    const std::span<float> own = network_.gradient();
    if (!first) {
      kernels_.add(own.data(), earlier_.data(), std::ssize(own),
                   last ? own.data() : earlier_.data());
    } else if (!last) {
      std::ranges::copy(own, earlier_.data());
    }
  }

  float GradientNorm() const {
    const std::span<float> whole = network_.gradient();
    double squares = 0;
    for (const std::span<float> values : part_ != nullptr ? part_->direct : std::span(&whole, 1))
      squares += kernels_.sum_squares(values.data(), std::ssize(values));
    return static_cast<float>(std::sqrt(squares));
  }

  void Clip() {
    const float scale = ClippingFactor(result_.gradient_norm, spec_.max_norm);
    if (scale == 1) return;
    const std::span<float> values = network_.gradient();
    kernels_.scale_floats(values.data(), std::ssize(values), scale, values.data());
  }

  const Kernels& kernels_;
  TrainerSpec spec_;
  const GradientPart* part_;  // Or null.
  int outputs_;
  int64_t label_bytes_;
  int chunk_;
  Network network_;
  Buffer earlier_;               // The sum of the earlier chunks' gradients.
  std::vector<int32_t> places_;  // Of a chunk's rows among the network's, and among the labels.
  std::vector<int32_t> labelled_;
  FormulaRunner loss_;
  std::vector<float> figures_;
  std::vector<float> priorities_;
  KernelOptimizer optimizer_;
  double loss_sum_ = 0;
  TrainingResult result_;
};

class KernelEngine final : public Engine {
 public:
  KernelEngine(const EngineSpec& spec, const KernelChoice& kernels)
      : Engine(spec), kernels_(kernels) {}

  std::string Description() const override {
    return std::string(kernels_.trainer.name) + " kernels";
  }

  std::unique_ptr<Predictor> MakePredictor(const PredictorSpec& predictor) override {
    return std::make_unique<KernelPredictor>(kernels_.predictor, model(), predictor);
  }
  std::unique_ptr<Trainer> MakeTrainer(const TrainerSpec& trainer) override {
    return std::make_unique<KernelTrainer>(kernels_, spec(), trainer);
  }
  std::unique_ptr<Optimizer> MakeOptimizer() override {
    return std::make_unique<KernelOptimizer>(kernels_.optimizer, spec());
  }

 private:
  KernelChoice kernels_;
};

}  // namespace

std::unique_ptr<Engine> MakeKernelEngine(const EngineSpec& spec, const KernelChoice& kernels) {
  return std::make_unique<KernelEngine>(spec, kernels);
}

std::unique_ptr<Trainer> MakePartTrainer(const EngineSpec& engine, const KernelChoice& kernels,
                                         const TrainerSpec& spec, const GradientPart& part) {
  return std::make_unique<KernelTrainer>(kernels, engine, spec, &part);
}

}  // namespace hogpen::cpu
