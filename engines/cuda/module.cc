// The entry to libhogpen_cuda.so, and the `fused` engine on a GPU.
#include "engines/module.h"

#include <memory>
#include <string>

#include "engines/cuda/cuda_engine.h"
#include "engines/cuda/fused_predictor.h"
#include "engines/cuda/fused_trainer.h"
#include "engines/cuda/torch_engine.h"

namespace hogpen {
namespace {

class FusedEngine : public CudaEngine {
 public:
  using CudaEngine::CudaEngine;

  std::string Description() const override { return "CUDA graphs on " + device_name(); }

  std::unique_ptr<Predictor> MakePredictor(const PredictorSpec& predictor) override {
    return SetUp([&] { return MakeFusedPredictor(*this, predictor); });
  }
  std::unique_ptr<Trainer> MakeTrainer(const TrainerSpec& trainer) override {
    return SetUp([&] { return MakeFusedTrainer(*this, trainer); });
  }
  std::unique_ptr<Optimizer> MakeOptimizer() override {
    return SetUp([&] { return MakeFusedOptimizer(*this); });
  }
};

std::unique_ptr<Engine> MakeFusedEngine(const EngineSpec& spec) {
  return WithShortErrors([&] { return std::make_unique<FusedEngine>(spec); });
}

}  // namespace
}  // namespace hogpen

hogpen::EngineFactory hogpen_engine_factory(hogpen::EngineKind kind) {
  return kind == hogpen::EngineKind::kFused ? hogpen::MakeFusedEngine : hogpen::MakeCudaTorchEngine;
}
