// One minibatch on the device: forward, the loss, backward, clipping and the optimizer.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_TRAINING_STEP_H_
#define HOGPEN_ENGINES_CUDA_FUSED_TRAINING_STEP_H_

#include <cuda_runtime_api.h>

#include <memory>

#include "engines/cuda/cuda_engine.h"
#include "engines/cuda/fused/network.h"
#include "engines/cuda/kernels/optimizer.h"

namespace hogpen::fused {

// On the engine's online weights.
GradientStep StepOn(const CudaEngine& engine, const OptimizerStep* step);

class TrainingStep {
 public:
  explicit TrainingStep(const NetworkSpec& spec);

  // `use` says what to do with the gradient. If it has neither a step nor a place to export it,
  // nothing.
  void Start(const RowList& rows, LossInputs loss, GradientStep use, TrainingResult* result,
             cudaStream_t stream) const;
  const float* outputs() const { return network_->outputs(); }

 private:
  gpu::DeviceArena arena_;
  std::unique_ptr<Network> network_;
  int64_t size_;
  int square_count_;
  float* gradient_;
  float* squares_;
  float* loss_sums_;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_TRAINING_STEP_H_
