// The DeviceBatch of `fused`.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_FUSED_BATCH_H_
#define HOGPEN_ENGINES_CUDA_FUSED_FUSED_BATCH_H_

#include <cuda_runtime_api.h>

#include <memory>

#include "engines/cuda/cuda_engine.h"
#include "engines/device_batch.h"

namespace hogpen::fused {

// Within CudaEngine::SetUp.
std::shared_ptr<DeviceBatch> MakeFusedBatch(const CudaEngine& engine, const DeviceBatchSpec& spec,
                                            cudaStream_t set_up);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_FUSED_BATCH_H_
