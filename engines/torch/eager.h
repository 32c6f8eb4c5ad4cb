// The `torch` engine's predictors, trainers and optimizers: eager LibTorch, written to be read.
#ifndef HOGPEN_ENGINES_TORCH_EAGER_H_
#define HOGPEN_ENGINES_TORCH_EAGER_H_

#include <memory>

#include "engines/engine.h"
#include "engines/torch/backend.h"

namespace hogpen {

// `engine` and `backend` outlive what is made.
std::unique_ptr<Predictor> MakeEagerPredictor(const EngineSpec& engine, const Backend& backend,
                                              const PredictorSpec& spec);
std::unique_ptr<Trainer> MakeEagerTrainer(const EngineSpec& engine, const Backend& backend,
                                          const TrainerSpec& spec);
std::unique_ptr<Optimizer> MakeEagerOptimizer(const EngineSpec& engine, const Backend& backend);

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_TORCH_EAGER_H_
