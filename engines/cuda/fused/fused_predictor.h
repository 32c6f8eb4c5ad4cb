// The predictor of `fused` on a GPU.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_FUSED_PREDICTOR_H_
#define HOGPEN_ENGINES_CUDA_FUSED_FUSED_PREDICTOR_H_

#include <cuda_runtime_api.h>

#include <memory>

#include "engines/cuda/cuda_engine.h"

namespace hogpen::fused {

// Within CudaEngine::SetUp.
std::unique_ptr<Predictor> MakeFusedPredictor(const CudaEngine& engine, const PredictorSpec& spec,
                                              cudaStream_t set_up);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_FUSED_PREDICTOR_H_
