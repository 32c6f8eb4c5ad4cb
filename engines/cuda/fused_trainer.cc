#include "engines/cuda/fused_trainer.h"

#include <ATen/ops/_foreach_copy.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "engines/cuda/cuda_input_buffer.h"
#include "engines/cuda/row_kernels.h"
#include "engines/cuda/training_kernels.h"
#include "gpu/cuda_completion.h"
#include "gpu/cuda_graph.h"

namespace hogpen {
namespace {

OptimizerState StateOf(const CudaEngine& engine) {
  const SharedModel& model = engine.model();
  return {.settings = engine.spec().optimizer,
          .weights = engine.OnDevice(model.weights(Weights::kOnline)),
          .first_moment = engine.OnDevice(model.first_moment()),
          .second_moment = engine.OnDevice(model.second_moment())};
}

// All that differs between steps, in one block of memory that the graph copies to the device.
struct StepView {
  static size_t Bytes(int count) {
    return sizeof(std::byte*) + sizeof(StepScalars) + (sizeof(int32_t) + sizeof(float)) * 2 * count;
  }
  StepView(std::byte* memory, int count)
      : buffer(reinterpret_cast<const std::byte**>(memory)),
        scalars(reinterpret_cast<StepScalars*>(buffer + 1)),
        rows(reinterpret_cast<int32_t*>(scalars + 1)),
        actions(rows + count),
        targets(reinterpret_cast<float*>(actions + count)),
        advantages(targets + count) {}

  const std::byte** buffer;
  StepScalars* scalars;
  int32_t* rows;
  int32_t* actions;
  float* targets;
  float* advantages;
};

class FusedTrainer : public Trainer {
 public:
  FusedTrainer(const CudaEngine& engine, const TrainerSpec& spec)
      : engine_(engine),
        architecture_(engine.model().architecture()),
        spec_(spec),
        capture_(engine.spec().gpu),
        host_step_(StepView::Bytes(spec.rows)),
        device_step_(StepView::Bytes(spec.rows)),
        collected_(architecture_.input().row_bytes() *
                   (engine.spec().pinning == Pinning::kPerBatch ? spec.rows : 1)),
        result_(sizeof(TrainingResult)),
        scratch_(kNormScratchFloats * sizeof(float)),
        parameters_(BorrowParameters(architecture_,
                                     engine.Shared(engine.model().weights(Weights::kOnline)))),
        completion_(engine.spec().wait) {
    const std::unique_ptr<gpu::Scope> scope = capture_.Enter();
    for (const at::Tensor& parameter : parameters_) parameter.requires_grad_();
    if (spec.use != GradientUse::kDiscard) {
      gradient_ = at::zeros({architecture_.flat_size()}, parameters_[0].options());
    }
    if (spec.use == GradientUse::kExport) exported_.emplace(gradient_.nbytes());

    // The warm-up runs a whole step. With these targets it cannot change the weights.
    const StepView step(host_step_.data(), spec.rows);
    *step.buffer = collected_.data();
    std::fill_n(step.targets, spec.rows, std::numeric_limits<float>::quiet_NaN());
    graph_.emplace(capture_, [this] { Step(); });
    *result_.data<TrainingResult>() = {};
  }

  void Submit(const TrainingBatch& batch) override {
    const StepView step(host_step_.data(), spec_.rows);
    Locate(batch, step);
    std::ranges::copy(batch.actions, step.actions);
    std::ranges::copy(batch.targets, step.targets);
    std::ranges::copy(batch.advantages, step.advantages);
    if (spec_.use == GradientUse::kApply) {
      *step.scalars = ScalarsForStep(engine_.spec().optimizer, engine_.model().BeginUpdate(),
                                     batch.learning_rate);
      unannounced_ = true;
    }
    engine_.OnGpu([&] {
      graph_->Launch(gpu::CurrentStream());
      completion_.Record(gpu::CurrentStream());
    });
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

 private:
  // Rows that are not on the device are read over the bus by the kernel that selects them: a
  // minibatch is scattered, and a copy for each row would cost a call each.
  void Locate(const TrainingBatch& batch, const StepView& step) const {
    const CudaInputBuffer& buffer = CudaInputBuffer::Of(batch.inputs);
    const std::byte* const copy = buffer.DeviceCopy(batch);
    *step.buffer = copy != nullptr ? copy : buffer.mapped();
    if (*step.buffer != nullptr) {
      std::ranges::copy(batch.rows, step.rows);
      return;
    }
    buffer.Collect(batch, collected_.data());
    *step.buffer = collected_.data();
    std::iota(step.rows, step.rows + spec_.rows, 0);
  }

  // What the graph holds.
  void Step() const {
    cudaStream_t stream = capture_.handle();
    gpu::StartCopy(device_step_.data(), host_step_.data(), StepView::Bytes(spec_.rows), stream);
    const StepView step(device_step_.data(), spec_.rows);
    const std::vector<at::Tensor> gradients = Differentiate(step);
    if (spec_.use == GradientUse::kDiscard) return;

    at::_foreach_copy_(BorrowParameters(architecture_, gradient_), gradients);
    const Gradient gradient = {.values = gradient_.const_data_ptr<float>(),
                               .size = gradient_.numel(),
                               .scratch = scratch_.data<float>(),
                               .max_norm = spec_.max_norm,
                               .norm = &result_.data<TrainingResult>()->gradient_norm};
    if (exported_) {
      ExportGradient(gradient, exported_->data<float>(), stream);
    } else {
      ApplyGradient(gradient, StateOf(engine_), step.scalars, stream);
    }
  }

  std::vector<at::Tensor> Differentiate(const StepView& step) const {
    const TorchScope scope(/*gradients=*/true);
    const InputSpec& input = architecture_.input();
    const at::Tensor rows =
        at::empty(BatchShape(spec_.rows, input.shape), parameters_[0].options());
    SelectRows(step.buffer, step.rows, spec_.rows,
               {input.type, ElementCount(input.shape), input.scale}, rows.data_ptr<float>(),
               capture_.handle());
    const at::Tensor outputs = Forward(architecture_, parameters_, rows).contiguous();
    const at::Tensor output_gradient = at::empty(outputs.sizes(), rows.options());
    MeanLoss({.spec = spec_.loss,
              .outputs = outputs.const_data_ptr<float>(),
              .actions = step.actions,
              .targets = step.targets,
              .advantages = step.advantages,
              .rows = spec_.rows,
              .columns = architecture_.outputs()},
             &result_.data<TrainingResult>()->loss, output_gradient.data_ptr<float>(),
             capture_.handle());
    return Backward(outputs, output_gradient, parameters_);
  }

  const CudaEngine& engine_;
  const Architecture& architecture_;
  TrainerSpec spec_;
  gpu::CudaStream capture_;
  gpu::PinnedMemory host_step_;
  gpu::DeviceMemory device_step_;
  gpu::PinnedMemory collected_;  // A batch from a buffer that is not pinned, or the warm-up's row.
  gpu::PinnedMemory result_;
  gpu::DeviceMemory scratch_;
  std::vector<at::Tensor> parameters_;
  at::Tensor gradient_;
  std::optional<gpu::PinnedMemory> exported_;
  std::optional<gpu::Graph> graph_;
  bool unannounced_ = false;  // An update has been submitted, and MarkChanged is still due.
  gpu::Completion completion_;
};

class FusedOptimizer : public Optimizer {
 public:
  explicit FusedOptimizer(const CudaEngine& engine)
      : engine_(engine),
        gradient_(engine.model().weights(Weights::kOnline).size_bytes()),
        scalars_(sizeof(StepScalars)),
        completion_(GpuWait::kEvent) {}

  void Apply(std::span<const float> gradient, float learning_rate) override {
    const StepScalars scalars =
        ScalarsForStep(engine_.spec().optimizer, engine_.model().BeginUpdate(), learning_rate);
    engine_.OnGpu([&] {
      cudaStream_t stream = gpu::CurrentStream();
      gpu::StartCopy(scalars_.data(), &scalars, sizeof(scalars), stream);
      gpu::StartCopy(gradient_.data(), gradient.data(), gradient.size_bytes(), stream);
      ApplyGradient({.values = gradient_.data<float>(), .size = std::ssize(gradient)},
                    StateOf(engine_), scalars_.data<StepScalars>(), stream);
      completion_.Record(stream);
    });
    completion_.Wait();
    engine_.model().MarkChanged(Weights::kOnline);
  }

 private:
  const CudaEngine& engine_;
  gpu::DeviceMemory gradient_;
  gpu::DeviceMemory scalars_;
  gpu::Completion completion_;
};

}  // namespace

std::unique_ptr<Trainer> MakeFusedTrainer(const CudaEngine& engine, const TrainerSpec& spec) {
  return std::make_unique<FusedTrainer>(engine, spec);
}

std::unique_ptr<Optimizer> MakeFusedOptimizer(const CudaEngine& engine) {
  return std::make_unique<FusedOptimizer>(engine);
}

}  // namespace hogpen
