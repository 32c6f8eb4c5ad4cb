// Inference on a GPU in a few calls: a copy for each part, one kernel, one graph.
//
// The graph always runs max_rows rows, so a short submit takes as long as a full one, less copies.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_PREDICTOR_H_
#define HOGPEN_ENGINES_CUDA_FUSED_PREDICTOR_H_

#include <memory>

#include "engines/cuda/cuda_engine.h"

namespace hogpen {

// Call it within CudaEngine::SetUp.
std::unique_ptr<Predictor> MakeFusedPredictor(const CudaEngine& engine, const PredictorSpec& spec);

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_CUDA_FUSED_PREDICTOR_H_
