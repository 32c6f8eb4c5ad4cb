// The `torch` engine on a GPU: the code of engines/torch/eager.h, with copies to and from it.
#ifndef HOGPEN_ENGINES_CUDA_TORCH_ENGINE_H_
#define HOGPEN_ENGINES_CUDA_TORCH_ENGINE_H_

#include <memory>

#include "engines/engine.h"

namespace hogpen {

std::unique_ptr<Engine> MakeCudaTorchEngine(const EngineSpec& spec);

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_CUDA_TORCH_ENGINE_H_
