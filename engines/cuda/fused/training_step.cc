#include "engines/cuda/fused/training_step.h"

#include "engines/cuda/fused/dense_network.h"

namespace hogpen::fused {

GradientStep StepOn(const CudaEngine& engine, const OptimizerStep* step) {
  const SharedModel& model = engine.model();
  return {.size = model.architecture().flat_size(),
          .step = step,
          .weights = engine.OnDevice(model.weights(Weights::kOnline)),
          .first_moment = engine.OnDevice(model.first_moment()),
          .second_moment = engine.OnDevice(model.second_moment())};
}

TrainingStep::TrainingStep(const NetworkSpec& spec)
    : arena_(spec.set_up),
      network_(MakeNetwork(spec)),
      size_(spec.architecture->flat_size()),
      square_count_(CountSquares(network_->parts())),
      gradient_(arena_.Zeros<float>(size_)),
      squares_(arena_.Zeros<float>(square_count_)),
      loss_sums_(arena_.Zeros<float>(int64_t{kLossSums} * network_->loss_blocks())) {}

void TrainingStep::Start(const RowList& rows, LossInputs loss, GradientStep use,
                         TrainingResult* result, cudaStream_t stream) const {
  loss.sums = loss_sums_;
  network_->Refresh(stream);
  network_->Differentiate(rows, loss, stream);
  Collect(network_->parts(), {gradient_, squares_, loss_sums_, network_->loss_blocks(), result},
          stream);
  if (use.step == nullptr && use.exported == nullptr) return;
  use.gradient = gradient_;
  use.size = size_;
  use.squares = squares_;
  use.square_count = square_count_;
  use.norm = &result->gradient_norm;
  UseGradient(use, stream);
}

}  // namespace hogpen::fused
