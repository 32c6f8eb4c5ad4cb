// Learns from a played batch, or from the replay that it has gone to. Each call only starts its
// work.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_BATCH_LEARNER_H_
#define HOGPEN_ENGINES_CUDA_FUSED_BATCH_LEARNER_H_

#include <cuda_runtime_api.h>

#include <deque>
#include <memory>
#include <optional>

#include "engines/cuda/cuda_engine.h"
#include "engines/cuda/fused/batch_memory.h"
#include "engines/cuda/fused/collectives.h"
#include "engines/cuda/fused/generated_kernels.h"
#include "engines/cuda/fused/training_step.h"
#include "engines/cuda/kernels/advantages.h"
#include "engines/cuda/kernels/epochs.h"
#include "engines/cuda/kernels/normalizer.h"
#include "engines/device_batch.h"
#include "gpu/compiling/kernel_library.h"
#include "gpu/cuda_graph.h"

namespace hogpen::fused {

class BatchLearner {
 public:
  struct Parts {
    const BatchMemory& memory;
    IterationSettings* settings;  // On the device.
    float* normalizer;            // Receives the observations' means and factors.
    const ReplayView* replay;
    const ActingKernels* formulas;  // With overlap.
  };

  // All that it is given outlives it.
  BatchLearner(const CudaEngine& engine, const DeviceBatchSpec& spec, const Parts& parts,
               cudaStream_t set_up);

  // Without updates it only finds the figures of the steps. With `ranks` it blocks.
  void Learn(int updates, Collectives* ranks, cudaStream_t stream) const;

 private:
  const Epoch& epoch() const {
    return plan_.replay ? static_cast<const Epoch&>(drawn_) : shuffled_;
  }

  void PlanRollout(const BatchMemory& memory);
  void PlanReplay(const Parts& parts);
  void PlanEpoch(Epoch& epoch, int capacity);
  void PlanPreparation();
  void PlanTally(float* normalizer);

  // The three stages of Learn.
  void Prepare(Collectives* ranks, cudaStream_t stream) const;
  void TrainEpochs(int count, Collectives* ranks, cudaStream_t stream) const;
  void Conclude(Collectives* ranks, cudaStream_t stream) const;

  void BeginEpoch(bool drawn, Collectives* ranks, cudaStream_t stream) const;
  void Reassess(cudaStream_t stream) const;
  void Tally(Collectives* ranks, cudaStream_t stream) const;

  const DeviceBatchSpec& spec_;
  const BatchPlan& plan_;
  const SharedModel& model_;
  gpu::DeviceArena arena_;
  IterationView iteration_;
  Preparation preparation_;
  std::optional<ObservationTally> tally_;

  // One of these is used.
  RolloutEpoch shuffled_;
  ReplayEpoch drawn_;
  RowList rows_;  // Of the first minibatch.
  LossInputs loss_;
  TrainingResult* results_ = nullptr;
  std::optional<TrainingStep> step_;
  gpu::Branches branches_;

  // For Program::reassess.
  const ActingKernels* formulas_;
  std::unique_ptr<Network> current_;
  Reassessment reassessment_;

  std::deque<gpu::Graph> stages_;
  std::optional<gpu::Graph> several_;  // Of so many epochs.
  int several_count_ = 0;
  std::optional<gpu::Graph> whole_;  // Those, between the first stage and the last.
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_BATCH_LEARNER_H_
