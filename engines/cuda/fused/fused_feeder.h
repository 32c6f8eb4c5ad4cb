// A Feeder whose kernels read and write its pinned memory themselves.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_FUSED_FEEDER_H_
#define HOGPEN_ENGINES_CUDA_FUSED_FUSED_FEEDER_H_

#include <deque>
#include <memory>

#include "engines/cuda/cuda_engine.h"
#include "engines/cuda/fused/batch_memory.h"
#include "engines/cuda/fused/generated_kernels.h"
#include "engines/device_batch.h"

namespace hogpen::fused {

// Where iterations are played, and with what.
struct Stage {
  BatchMemory memory;
  NetworkSpec network;  // All but its rows and its outputs.
};

// What a batch's feeders share. It all outlives them.
struct FedBatch {
  const CudaEngine& engine;
  const DeviceBatchSpec& spec;
  const std::deque<Stage>& stages;  // They are used in rotation, one for each iteration.
  const ActingKernels& formulas;
  const ReplayView* replay;
};

// Within CudaEngine::SetUp.
std::unique_ptr<Feeder> MakeFusedFeeder(const FedBatch& batch, int first, int count);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_FUSED_FEEDER_H_
