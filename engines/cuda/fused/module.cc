// The entry to libhogpen_fused.so: the `fused` engine on a GPU.
#include "engines/module.h"

#include <memory>
#include <string>

#include "engines/cuda/cuda_engine.h"
#include "engines/cuda/cuda_input_buffer.h"
#include "engines/cuda/fused/ahead_buffer.h"
#include "engines/cuda/fused/fused_batch.h"
#include "engines/cuda/fused/fused_episodes.h"
#include "engines/cuda/fused/fused_predictor.h"
#include "engines/cuda/fused/fused_trainer.h"
#include "engines/cuda/fused/generated_kernels.h"
#include "engines/cuda/stacked_buffer.h"
#include "gpu/compiling/kernel_library.h"
#include "gpu/plain_device.h"

namespace hogpen::fused {
namespace {

// The oldest that the kernels run on. Which GPU there is cannot be asked before the last fork.
constexpr int kTrialArchitecture = 80;

class FusedEngine : public CudaEngine {
 public:
  explicit FusedEngine(const EngineSpec& spec)
      : CudaEngine(spec), device_(spec.gpu), stream_(spec.gpu) {}

  std::string Description() const override {
    return "hogpen's kernels on " + device_name() +
           (spec().sharing.in_gang ? ", launched with other runs'" : "");
  }
  gpu::Device& device() override { return device_; }

  std::unique_ptr<InputBuffer> MakeInputBuffer(const InputBufferSpec& buffer) override {
    return SetUp([&]() -> std::unique_ptr<InputBuffer> {
      if (buffer.stacks > 0) return MakeStackedBuffer(buffer, spec(), set_up());
      if (buffer.prefetch.depth > 0) return MakeAheadBuffer(buffer, spec(), set_up());
      return std::make_unique<CudaInputBuffer>(buffer, spec(), set_up());
    });
  }
  std::unique_ptr<Predictor> MakePredictor(const PredictorSpec& predictor) override {
    return SetUp([&] { return MakeFusedPredictor(*this, predictor, stream_.handle()); });
  }
  std::unique_ptr<Trainer> MakeTrainer(const TrainerSpec& trainer) override {
    return SetUp([&] { return MakeFusedTrainer(*this, trainer, stream_.handle()); });
  }
  std::unique_ptr<Optimizer> MakeOptimizer() override {
    return SetUp([&] { return MakeFusedOptimizer(*this, stream_.handle()); });
  }
  std::shared_ptr<DeviceBatch> ShareBatch(const DeviceBatchSpec& wanted) override {
    return SetUp([&] {
      std::shared_ptr<DeviceBatch> batch = batch_.lock();
      if (batch == nullptr) batch_ = batch = MakeFusedBatch(*this, wanted, stream_.handle());
      return batch;
    });
  }
  std::shared_ptr<DeviceEpisodes> MakeEpisodes(const DeviceEpisodesSpec& wanted) override {
    return SetUp([&] { return MakeFusedEpisodes(*this, wanted); });
  }

 private:
  gpu::PlainDevice device_;
  gpu::CudaStream stream_;  // For setting up.
  std::weak_ptr<DeviceBatch> batch_;
};

}  // namespace
}  // namespace hogpen::fused

hogpen::EngineFactory hogpen_engine_factory() {
  return [](const hogpen::EngineSpec& spec) -> std::unique_ptr<hogpen::Engine> {
    return std::make_unique<hogpen::fused::FusedEngine>(spec);
  };
}

void hogpen_try_source(const hogpen::KernelSource& source, std::string& obstacle) {
  namespace fused = hogpen::fused;
  obstacle = hogpen::gpu::CompileOnce(fused::WithKernelHeaders(fused::StepKernelText(), &source),
                                      fused::kTrialArchitecture)
                 .obstacle;
}

void hogpen_try_compiler(std::string& obstacle) {
  const auto compiled = hogpen::gpu::CompileOnce({}, hogpen::fused::kTrialArchitecture);
  if (!compiled.has_compiler) obstacle = compiled.obstacle;
}
