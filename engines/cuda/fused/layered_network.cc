#include "engines/cuda/fused/layered_network.h"

#include <optional>

#include "engines/cuda/fused/schedule.h"
#include "engines/cuda/kernels/mean_loss.h"
#include "gpu/cuda_graph.h"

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
    objective_ = *spec.objective;
    loss_ = {.rows = spec.rows,
             .columns = static_cast<int>(outputs.size()),
             .outputs = static_cast<const float*>(outputs.data.data),
             .gradient = static_cast<float*>(
                 (spec.narrow() ? schedule_.NewTensor(outputs.size(), /*narrow=*/false)
                                : outputs.gradient)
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
    TakeLoss(objective_, loss, stream);
    schedule_.backward().Start(stream);
  }
  int loss_blocks() const override { return loss_.blocks(); }
  const float* outputs() const override { return loss_.outputs; }

 private:
  void Take(const RowList& rows, cudaStream_t stream) const {
    for (const Schedule::RowLaunch& feed : schedule_.feeds()) feed(rows, stream);
  }

  Schedule schedule_;
  std::optional<gpu::Graph> forward_;
  Objective objective_;
  MeanLoss loss_;
};

}  // namespace

std::unique_ptr<Network> MakeLayeredNetwork(const NetworkSpec& spec) {
  return std::make_unique<LayeredNetwork>(spec);
}

}  // namespace hogpen::fused
