// A BatchFeeder whose kernels read and write its pinned memory themselves.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_FUSED_FEEDER_H_
#define HOGPEN_ENGINES_CUDA_FUSED_FUSED_FEEDER_H_

#include <memory>

#include "engines/cuda/fused/batch_memory.h"
#include "engines/engine.h"

namespace hogpen::fused {

// Within CudaEngine::SetUp. `network` has all but its rows and its outputs.
std::unique_ptr<BatchFeeder> MakeFusedFeeder(const EngineSpec& engine, const DeviceBatchSpec& spec,
                                             const BatchMemory& memory, const NetworkSpec& network,
                                             int first, int count);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_FUSED_FEEDER_H_
