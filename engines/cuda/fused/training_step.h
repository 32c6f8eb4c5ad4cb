// One minibatch on the device: forward, the loss, backward, clipping and the optimizer.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_TRAINING_STEP_H_
#define HOGPEN_ENGINES_CUDA_FUSED_TRAINING_STEP_H_

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <optional>

#include "engines/cuda/cuda_engine.h"
#include "engines/cuda/fused/collectives.h"
#include "engines/cuda/fused/device_optimizer.h"
#include "engines/cuda/fused/network.h"
#include "engines/cuda/kernels/whole_update.h"
#include "gpu/branches.h"
#include "gpu/cuda_graph.h"

namespace hogpen::fused {

// Work that runs side by side with a step.
struct Beside {
  const gpu::Branches* branches = nullptr;
  gpu::Graph::Work before;  // The pass needs it. It runs while the weights are converted.
  gpu::Graph::Work after;   // It starts once the rows and their labels have been read.
};

class TrainingStep {
 public:
  TrainingStep(const CudaEngine& engine, const NetworkSpec& spec);

  // Before the first of a series of steps, between which nothing else changes the weights. Only a
  // gang's steps need it.
  void Begin(cudaStream_t stream) const;
  // `use` says what to do with the gradient. If it has neither an update nor a place to export it,
  // nothing. With `ranks`, the gradient and the result are their sums.
  void Start(const RowList& rows, LossInputs loss, GradientStep use, TrainingResult* result,
             cudaStream_t stream, Collectives* ranks = nullptr, const Beside& beside = {}) const;

 private:
  void Finish(GradientStep use, TrainingResult* result, Collectives* ranks,
              cudaStream_t stream) const;

  gpu::DeviceArena arena_;
  std::unique_ptr<Network> network_;
  DeviceOptimizer optimizer_;
  int64_t size_;
  int square_count_;
  float* gradient_;
  float* squares_;
  float* loss_sums_;
  std::optional<WholeUpdate> whole_;  // It leaves the weights converted for the next step.
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_TRAINING_STEP_H_
