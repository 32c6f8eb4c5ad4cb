#include "engines/cuda/fused/training_step.h"

#include <cstdint>

#include "engines/cuda/fused/network.h"

namespace hogpen::fused {

TrainingStep::TrainingStep(const CudaEngine& engine, const NetworkSpec& spec)
    : arena_(spec.set_up),
      network_(std::make_unique<Network>(spec)),
      optimizer_(engine, spec.set_up),
      size_(spec.architecture->flat_size()),
      square_count_(CountSquares(network_->forms().parts())),
      gradient_(network_->gradient()),
      squares_(arena_.Zeros<float>(square_count_)),
      loss_sums_(arena_.Zeros<float>(int64_t{kLossSums} * network_->loss_blocks())) {
  const WholeUpdate whole{network_->forms().parts(), network_->forms().copies()};
  if (optimizer_.plain() && whole.Suits(size_)) whole_ = whole;
}

void TrainingStep::Begin(cudaStream_t stream) const {
  if (whole_) network_->Refresh(stream);
}

void TrainingStep::Start(const RowList& rows, LossInputs loss, GradientStep use,
                         TrainingResult* result, cudaStream_t stream, Collectives* ranks,
                         const Beside& beside) const {
  const auto together = [&](const gpu::Graph::Work& own, const gpu::Graph::Work& other) {
    if (!other) return own(stream);
    beside.branches->Run(
        2, [&](size_t i, cudaStream_t branch) { (i == 0 ? own : other)(branch); }, stream);
  };
  loss.listed = rows.indices;
  loss.rows = rows.count;
  loss.sums = loss_sums_;
  if (use.update != nullptr) loss.resting = &use.update->resting;
  use.count = loss.count;
  const auto refresh = [&](cudaStream_t own) {
    if (!whole_) network_->Refresh(own);
  };
  together(refresh, beside.before);
  network_->Differentiate(rows, loss, stream);
  together([&](cudaStream_t own) { Finish(use, result, ranks, own); }, beside.after);
}

void TrainingStep::Finish(GradientStep use, TrainingResult* result, Collectives* ranks,
                          cudaStream_t stream) const {
  network_->FinishDifferentiating(stream);
  use.gradient = gradient_;
  use.squares = squares_;
  use.square_count = square_count_;
  use.norm = &result->gradient_norm;
  const Collection collection{gradient_, squares_, loss_sums_, network_->loss_blocks(), result};
  if (whole_) return whole_->Start(collection, optimizer_.Completed(use), stream);
  Collect(network_->forms().parts(), collection, stream);
  if (use.update == nullptr && use.exported == nullptr) return;
  if (ranks != nullptr) {
    ranks->Sum(gradient_, size_, stream);
    ranks->Sum(&result->loss, sizeof(TrainingResult) / sizeof(float), stream);
    SumSquares({gradient_, size_, &result->loss, squares_, square_count_}, stream);
  }
  optimizer_.Start(use, stream);
}

}  // namespace hogpen::fused
