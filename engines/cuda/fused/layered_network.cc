#include "engines/cuda/fused/layered_network.h"

#include <fmt/format.h>

#include <optional>

#include "engines/cuda/fused/formula_source.h"
#include "engines/cuda/fused/generated_kernels.h"
#include "engines/cuda/fused/schedule.h"
#include "gpu/cuda_graph.h"
#include "gpu/launch.h"

namespace hogpen::fused {
namespace {

class LayeredNetwork : public Network {
 public:
  explicit LayeredNetwork(const NetworkSpec& spec)
      : Network(spec), schedule_(spec_, arena_, forms_) {
    if (!spec.trains()) {
      forward_.emplace(spec.set_up,
                       [this](cudaStream_t stream) { schedule_.forward().Start(stream); });
      return;
    }
    const Value& outputs = schedule_.outputs();
    const FormulaSource loss = SourceOf("Loss", *spec.loss, spec.loss->columns());
    library_ = RequireKernels(WithKernelHeaders(
        loss.text +
        KernelText("loss", "MeanLoss", fmt::format("TakeLoss<Loss, {}>", outputs.size()))));
    loss_ = {
        .inputs = {.scratch = arena_.Zeros<float>(spec.rows * loss.scratch)},
        .outputs = static_cast<const float*>(outputs.data.data),
        .gradient = static_cast<float*>(
            (spec.bf16() ? schedule_.NewTensor(outputs.size(), /*bf16=*/false) : outputs.gradient)
                .data),
        .copy = outputs.gradient};
  }

  void Predict(std::span<const RowList> rows, cudaStream_t stream) const override {
    for (const RowList& list : rows) Take(list, stream);
    forward_->Launch(stream);
  }

  void Differentiate(const RowList& rows, const LossInputs& inputs,
                     cudaStream_t stream) const override {
    Take(rows, stream);
    schedule_.forward().Start(stream);
    MeanLoss loss = loss_;
    loss.inputs = inputs;
    loss.inputs.scratch = loss_.inputs.scratch;
    gpu::LaunchKernel(library_->Find("hogpen_loss"), {loss_blocks()}, &loss, sizeof(loss), stream);
    schedule_.backward().Start(stream);
  }
  int loss_blocks() const override { return static_cast<int>(gpu::Blocks(spec_.rows, kThreads)); }

 private:
  void Take(const RowList& rows, cudaStream_t stream) const {
    for (const Schedule::RowLaunch& feed : schedule_.feeds()) feed(rows, stream);
  }

  Schedule schedule_;
  std::optional<gpu::Graph> forward_;
  std::unique_ptr<gpu::KernelLibrary> library_;
  MeanLoss loss_;
};

}  // namespace

std::unique_ptr<Network> MakeLayeredNetwork(const NetworkSpec& spec) {
  return std::make_unique<LayeredNetwork>(spec);
}

}  // namespace hogpen::fused
