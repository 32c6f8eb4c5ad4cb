#include "engines/cuda/fused/fused_trainer.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <variant>

#include "engines/cuda/cuda_input_buffer.h"
#include "engines/cuda/fused/training_step.h"
#include "gpu/cuda_completion.h"
#include "gpu/cuda_graph.h"

namespace hogpen::fused {
namespace {

// All that differs between steps, in one block of memory that the graph copies to the device.
// Only addresses are taken of one that lies there.
struct StepView {
  struct alignas(kCacheLine) Head {
    const std::byte* buffer;
    WeightUpdate update;
    Coefficients coefficients;
    float count;
  };

  static size_t Bytes(const TrainerSpec& spec) {
    return sizeof(Head) + Table::Bytes(spec.loss->columns(), spec.rows) +
           (sizeof(int32_t) * spec.rows);
  }
  StepView(std::byte* memory, const TrainerSpec& spec)
      : head(reinterpret_cast<Head*>(memory)),
        labels(spec.MakeLabels(memory + sizeof(Head))),
        rows(reinterpret_cast<int32_t*>(labels.bytes().data() + labels.bytes().size())) {}

  Head* head;
  Table labels;
  int32_t* rows;
};

class FusedTrainer : public Trainer {
 public:
  FusedTrainer(const CudaEngine& engine, const TrainerSpec& spec, cudaStream_t set_up)
      : engine_(engine),
        architecture_(engine.model().architecture().training()),
        spec_(spec),
        work_(engine, {.architecture = &architecture_,
                       .weights = engine.OnDevice(engine.model().weights(Weights::kOnline)),
                       .precision = engine.spec().training_precision,
                       .rows = spec.rows,
                       .set_up = set_up,
                       .loss = spec.loss,
                       .sequence = spec.sequence}),
        host_step_(StepView::Bytes(spec)),
        device_step_(StepView::Bytes(spec)),
        step_(host_step_.data(), spec),
        collected_(architecture_.input().row_bytes() *
                   (engine.spec().pinning == Pinning::kPerBatch ? spec.rows : 1)),
        result_(sizeof(TrainingResult)),
        completion_(engine.spec().wait) {
    if (spec.use == GradientUse::kExport)
      exported_.emplace(sizeof(float) * architecture_.flat_size());
    if (spec.prioritizes) priorities_.emplace(sizeof(float) * spec.rows);
    graph_.emplace(set_up, [this](cudaStream_t stream) { Step(stream); });
  }

  void Submit(const TrainingBatch& batch) override {
    Locate(batch);
    step_.head->count = static_cast<float>(std::ranges::count_if(batch.rows, Counts));
    step_.head->coefficients = batch.coefficients;
    // The graph computes all its rows, so those beyond the batch repeat one that is sound.
    std::fill(step_.rows + batch.rows.size(), step_.rows + spec_.rows,
              Uncounted(RowOf(step_.rows[0])));
    std::ranges::copy(batch.labels->bytes(), step_.labels.bytes().begin());
    if (spec_.use == GradientUse::kApply) {
      const SharedModel& model = engine_.model();
      step_.head->update = PlanUpdate(model.architecture(), engine_.spec().optimizer,
                                      model.BeginUpdate(), batch.rates);
      unannounced_ = true;
      moves_target_ = batch.rates.target_rate > 0;
    }
    const gpu::DeviceScope device(engine_.spec().gpu);
    graph_->Launch(gpu::CurrentStream());
    completion_.Record(gpu::CurrentStream());
  }

  bool Ready() override {
    if (!completion_.Ready()) return false;
    if (std::exchange(unannounced_, false)) engine_.model().MarkChanged(Weights::kOnline);
    if (std::exchange(moves_target_, false)) engine_.model().MarkChanged(Weights::kTarget);
    return true;
  }
  void Wait() override { completion_.Wait(); }

  TrainingResult result() const override { return *result_.data<TrainingResult>(); }
  std::span<const float> gradient() const override {
    if (!exported_) return {};
    return {exported_->data<float>(), static_cast<size_t>(architecture_.flat_size())};
  }
  std::span<const float> priorities() const override {
    return {priorities_->data<float>(), static_cast<size_t>(spec_.rows)};
  }

 private:
  // Rows that are not on the device are read over the bus by the kernel that selects them: a
  // minibatch is scattered, and a copy for each row would cost a call each.
  void Locate(const TrainingBatch& batch) const {
    const CudaInputBuffer& buffer = CudaInputBuffer::Of(batch.inputs);
    const std::byte* const copy = buffer.DeviceCopy(batch);
    step_.head->buffer = copy != nullptr ? copy : buffer.mapped();
    if (step_.head->buffer != nullptr) {
      std::ranges::copy(batch.rows, step_.rows);
      return;
    }
    buffer.Collect(batch, collected_.data());
    step_.head->buffer = collected_.data();
    for (int32_t i = 0; i < std::ssize(batch.rows); ++i)
      step_.rows[i] = Counts(batch.rows[i]) ? i : Uncounted(i);
  }

  // What the graph holds.
  void Step(cudaStream_t stream) const {
    gpu::StartCopy(device_step_.data(), host_step_.data(), StepView::Bytes(spec_), stream);
    const StepView step(device_step_.data(), spec_);
    work_.Start({.count = spec_.rows,
                 .row_bytes = architecture_.input().row_bytes(),
                 .buffer = &step.head->buffer,
                 .indices = step.rows},
                {.labels = step.labels.View(),
                 .count = &step.head->count,
                 .coefficients = &step.head->coefficients,
                 .priorities = priorities_ ? priorities_->data<float>() : nullptr},
                {.max_norm = spec_.max_norm,
                 .exported = exported_ ? exported_->data<float>() : nullptr,
                 .update = spec_.use == GradientUse::kApply ? &step.head->update : nullptr},
                result_.data<TrainingResult>(), stream);
  }

  const CudaEngine& engine_;
  const Architecture& architecture_;
  TrainerSpec spec_;
  TrainingStep work_;
  gpu::PinnedMemory host_step_;
  gpu::DeviceMemory device_step_;
  StepView step_;                // The host's.
  gpu::PinnedMemory collected_;  // A batch from a buffer that is not pinned.
  gpu::PinnedMemory result_;
  std::optional<gpu::PinnedMemory> exported_;
  std::optional<gpu::PinnedMemory> priorities_;
  std::optional<gpu::Graph> graph_;
  bool unannounced_ = false;   // An update has been submitted, and MarkChanged is still due.
  bool moves_target_ = false;  // Likewise for the target weights.
  gpu::Completion completion_;
};

class FusedOptimizer : public Optimizer {
 public:
  FusedOptimizer(const CudaEngine& engine, cudaStream_t set_up)
      : engine_(engine),
        work_(engine, set_up),
        gradient_(engine.model().weights(Weights::kOnline).size_bytes()),
        update_(sizeof(WeightUpdate)),
        completion_(GpuWait::kEvent) {}

  void Apply(std::span<const float> gradient, float learning_rate) override {
    const SharedModel& model = engine_.model();
    const WeightUpdate update = PlanUpdate(model.architecture(), engine_.spec().optimizer,
                                           model.BeginUpdate(), {learning_rate});
    const gpu::DeviceScope device(engine_.spec().gpu);
    cudaStream_t stream = gpu::CurrentStream();
    gpu::StartCopy(update_.data(), &update, sizeof(update), stream);
    gpu::StartCopy(gradient_.data(), gradient.data(), gradient.size_bytes(), stream);
    work_.Start({.gradient = gradient_.data<float>(), .update = update_.data<WeightUpdate>()},
                stream);
    completion_.Record(stream);
    completion_.Wait();
    engine_.model().MarkChanged(Weights::kOnline);
  }

 private:
  const CudaEngine& engine_;
  DeviceOptimizer work_;
  gpu::DeviceMemory gradient_;
  gpu::DeviceMemory update_;
  gpu::Completion completion_;
};

}  // namespace

std::unique_ptr<Trainer> MakeFusedTrainer(const CudaEngine& engine, const TrainerSpec& spec,
                                          cudaStream_t set_up) {
  return std::make_unique<FusedTrainer>(engine, spec, set_up);
}

std::unique_ptr<Optimizer> MakeFusedOptimizer(const CudaEngine& engine, cudaStream_t set_up) {
  return std::make_unique<FusedOptimizer>(engine, set_up);
}

}  // namespace hogpen::fused
