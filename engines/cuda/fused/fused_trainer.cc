#include "engines/cuda/fused/fused_trainer.h"

#include <algorithm>
#include <cstring>
#include <numeric>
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
    OptimizerStep update;
    float target_rate;
    int32_t count;
    alignas(Objective) std::byte loss[sizeof(Objective)];
  };

  static size_t Bytes(const TrainerSpec& spec) {
    return sizeof(Head) + Table::Bytes(LabelsOf(spec.objective), spec.rows) +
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
        work_({.architecture = &architecture_,
               .weights = engine.OnDevice(engine.model().weights(Weights::kOnline)),
               .precision = engine.spec().training_precision,
               .rows = spec.rows,
               .set_up = set_up,
               .objective = &spec_.objective,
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
    if (spec.keeps_outputs) outputs_.emplace(sizeof(float) * spec.rows * architecture_.outputs());
    graph_.emplace(set_up, [this](cudaStream_t stream) { Step(stream); });
  }

  void Submit(const TrainingBatch& batch) override {
    Locate(batch);
    step_.head->count = static_cast<int32_t>(batch.rows.size());
    // The graph computes all its rows, so those beyond the batch repeat one that is sound.
    std::fill(step_.rows + batch.rows.size(), step_.rows + spec_.rows, step_.rows[0]);
    std::ranges::copy(batch.labels->bytes(), step_.labels.bytes().begin());
    std::visit([&](const auto& loss) { std::memcpy(step_.head->loss, &loss, sizeof(loss)); },
               batch.objective != nullptr ? *batch.objective : spec_.objective);
    if (spec_.use == GradientUse::kApply) {
      step_.head->update =
          PlanStep(engine_.spec().optimizer, engine_.model().BeginUpdate(), batch.learning_rate);
      step_.head->target_rate = batch.target_rate;
      unannounced_ = true;
    }
    const gpu::DeviceScope device(engine_.spec().gpu);
    graph_->Launch(gpu::CurrentStream());
    completion_.Record(gpu::CurrentStream());
  }

  bool Ready() override {
    if (!completion_.Ready()) return false;
    if (std::exchange(unannounced_, false)) engine_.model().MarkChanged(Weights::kOnline);
    return true;
  }
  void Wait() override { completion_.Wait(); }

  TrainingResult result() const override { return *result_.data<TrainingResult>(); }
  std::span<const float> gradient() const override {
    if (!exported_) return {};
    return {exported_->data<float>(), static_cast<size_t>(architecture_.flat_size())};
  }
  std::span<const float> outputs() const override {
    return {outputs_->data<float>(),
            static_cast<size_t>(step_.head->count) * architecture_.outputs()};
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
    std::iota(step_.rows, step_.rows + batch.rows.size(), 0);
  }

  // What the graph holds.
  void Step(cudaStream_t stream) const {
    gpu::StartCopy(device_step_.data(), host_step_.data(), StepView::Bytes(spec_), stream);
    const StepView step(device_step_.data(), spec_);
    GradientStep use =
        spec_.use == GradientUse::kApply ? StepOn(engine_, &step.head->update) : GradientStep();
    use.max_norm = spec_.max_norm;
    use.target = engine_.OnDevice(engine_.model().weights(Weights::kTarget));
    use.target_rate = &step.head->target_rate;
    if (exported_) use.exported = exported_->data<float>();
    work_.Start({.count = spec_.rows,
                 .row_bytes = architecture_.input().row_bytes(),
                 .buffer = &step.head->buffer,
                 .indices = step.rows},
                {.labels = step.labels.View(), .rows = &step.head->count, .loss = step.head->loss},
                use, result_.data<TrainingResult>(), stream);
    if (outputs_)
      gpu::StartCopy(outputs_->data(), work_.outputs(),
                     sizeof(float) * spec_.rows * architecture_.outputs(), stream);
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
  std::optional<gpu::PinnedMemory> outputs_;
  std::optional<gpu::Graph> graph_;
  bool unannounced_ = false;  // An update has been submitted, and MarkChanged is still due.
  gpu::Completion completion_;
};

class FusedOptimizer : public Optimizer {
 public:
  explicit FusedOptimizer(const CudaEngine& engine)
      : engine_(engine),
        gradient_(engine.model().weights(Weights::kOnline).size_bytes()),
        step_(sizeof(OptimizerStep)),
        completion_(GpuWait::kEvent) {}

  void Apply(std::span<const float> gradient, float learning_rate) override {
    const OptimizerStep step =
        PlanStep(engine_.spec().optimizer, engine_.model().BeginUpdate(), learning_rate);
    const gpu::DeviceScope device(engine_.spec().gpu);
    cudaStream_t stream = gpu::CurrentStream();
    gpu::StartCopy(step_.data(), &step, sizeof(step), stream);
    gpu::StartCopy(gradient_.data(), gradient.data(), gradient.size_bytes(), stream);
    GradientStep use = StepOn(engine_, step_.data<OptimizerStep>());
    use.gradient = gradient_.data<float>();
    UseGradient(use, stream);
    completion_.Record(stream);
    completion_.Wait();
    engine_.model().MarkChanged(Weights::kOnline);
  }

 private:
  const CudaEngine& engine_;
  gpu::DeviceMemory gradient_;
  gpu::DeviceMemory step_;
  gpu::Completion completion_;
};

}  // namespace

std::unique_ptr<Trainer> MakeFusedTrainer(const CudaEngine& engine, const TrainerSpec& spec,
                                          cudaStream_t set_up) {
  return std::make_unique<FusedTrainer>(engine, spec, set_up);
}

std::unique_ptr<Optimizer> MakeFusedOptimizer(const CudaEngine& engine) {
  return std::make_unique<FusedOptimizer>(engine);
}

}  // namespace hogpen::fused
