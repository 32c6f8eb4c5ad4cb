// The graphs that learn from a played batch. Each call only starts its work.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_BATCH_LEARNER_H_
#define HOGPEN_ENGINES_CUDA_FUSED_BATCH_LEARNER_H_

#include <cuda_runtime_api.h>

#include <memory>
#include <optional>

#include "engines/cuda/fused/batch_memory.h"
#include "engines/cuda/fused/training_step.h"
#include "engines/cuda/kernels/assessment.h"
#include "engines/cuda/kernels/epochs.h"
#include "gpu/cuda_graph.h"

namespace hogpen::fused {

class BatchLearner {
 public:
  // `settings` is on the device, and a step of the optimizer for each update of the turn follows
  // it. `normalizer` receives the observations' means and factors after each turn.
  BatchLearner(const CudaEngine& engine, const DeviceBatchSpec& spec, const BatchMemory& memory,
               TurnSettings* settings, float* normalizer, cudaStream_t set_up);

  // Without `trains` it only finds the figures of the steps.
  void Learn(bool trains, cudaStream_t stream) const;

 private:
  // Makes the graph that goes through the batch with `network`, so many rows at a time.
  void PlanReassessment(const DeviceBatchSpec& spec, NetworkSpec network);
  Assessment PlanAssessment(const DeviceBatchSpec& spec, const SharedModel& model);
  std::optional<ObservationTally> PlanTally(const DeviceBatchSpec& spec, const SharedModel& model,
                                            float* normalizer);

  int epochs_;
  gpu::DeviceArena arena_;
  TurnView turn_;
  std::optional<TrainingStep> step_;
  std::unique_ptr<Network> current_;
  std::optional<gpu::Graph> reassess_;
  std::optional<gpu::Graph> assess_;
  std::optional<gpu::Graph> epoch_;
  std::optional<gpu::Graph> conclude_;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_BATCH_LEARNER_H_
