// A BatchFeeder whose kernels read and write its pinned memory themselves.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_FUSED_FEEDER_H_
#define HOGPEN_ENGINES_CUDA_FUSED_FUSED_FEEDER_H_

#include <deque>
#include <memory>

#include "engines/cuda/fused/batch_memory.h"
#include "engines/engine.h"

namespace hogpen::fused {

// Where turns are played, and with what.
struct Stage {
  BatchMemory memory;
  NetworkSpec network;  // All but its rows and its outputs.
};

// Within CudaEngine::SetUp. It uses the stages in rotation, one for each turn. They outlive it.
std::unique_ptr<BatchFeeder> MakeFusedFeeder(const EngineSpec& engine, const DeviceBatchSpec& spec,
                                             const std::deque<Stage>& stages, int first, int count);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_FUSED_FEEDER_H_
