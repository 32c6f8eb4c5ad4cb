// The trainer and the optimizer of `fused` on a GPU. Make them within CudaEngine::SetUp.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_FUSED_TRAINER_H_
#define HOGPEN_ENGINES_CUDA_FUSED_FUSED_TRAINER_H_

#include <cuda_runtime_api.h>

#include <memory>

#include "engines/cuda/cuda_engine.h"

namespace hogpen::fused {

std::unique_ptr<Trainer> MakeFusedTrainer(const CudaEngine& engine, const TrainerSpec& spec,
                                          cudaStream_t set_up);
std::unique_ptr<Optimizer> MakeFusedOptimizer(const CudaEngine& engine, cudaStream_t set_up);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_FUSED_TRAINER_H_
