// Training on a GPU with one graph launch a step, and no wait for the device within it.
//
// A step takes its number from SharedModel::BeginUpdate before the gradient is known, so one that
// is dropped for not being finite is counted all the same.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_TRAINER_H_
#define HOGPEN_ENGINES_CUDA_FUSED_TRAINER_H_

#include <memory>

#include "engines/cuda/cuda_engine.h"

namespace hogpen {

// Call these within CudaEngine::SetUp.
std::unique_ptr<Trainer> MakeFusedTrainer(const CudaEngine& engine, const TrainerSpec& spec);
std::unique_ptr<Optimizer> MakeFusedOptimizer(const CudaEngine& engine);

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_CUDA_FUSED_TRAINER_H_
