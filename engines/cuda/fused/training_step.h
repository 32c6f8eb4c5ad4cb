// One minibatch on the device: forward, the loss, backward, clipping and the optimizer.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_TRAINING_STEP_H_
#define HOGPEN_ENGINES_CUDA_FUSED_TRAINING_STEP_H_

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>

#include "engines/cuda/cuda_engine.h"
#include "engines/cuda/fused/collectives.h"
#include "engines/cuda/fused/device_optimizer.h"
#include "engines/cuda/fused/network.h"
#include "gpu/branches.h"
#include "gpu/cuda_graph.h"

namespace hogpen::fused {

class TrainingStep {
 public:
  TrainingStep(const CudaEngine& engine, const NetworkSpec& spec);

  // `use` says what to do with the gradient. If it has neither an update nor a place to export it,
  // nothing. With `ranks`, the gradient and the result are their sums. `before` is work that the
  // pass needs, which runs while the weights are converted.
  void Start(const RowList& rows, LossInputs loss, GradientStep use, TrainingResult* result,
             cudaStream_t stream, Collectives* ranks = nullptr,
             const gpu::Graph::Work& before = nullptr) const;

 private:
  gpu::DeviceArena arena_;
  std::unique_ptr<Network> network_;
  DeviceOptimizer optimizer_;
  gpu::Branches branches_;
  int64_t size_;
  int square_count_;
  float* gradient_;
  float* squares_;
  float* loss_sums_;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_TRAINING_STEP_H_
