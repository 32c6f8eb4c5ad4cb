// The `torch` engine on a CPU, which is all that libhogpen_torch.so holds.
#include "engines/module.h"

#include <ATen/Context.h>
#include <torch/headeronly/version.h>

#include <memory>
#include <string>

#include "engines/torch/backend.h"
#include "engines/torch/eager.h"
#include "engines/torch/errors.h"
#include "engines/torch/tensors.h"

namespace hogpen {
namespace {

class HeldResult : public ReadBack {
 public:
  void Start(const at::Tensor& values) override { values_ = values; }
  std::span<const float> values() const override {
    return {values_.const_data_ptr<float>(), static_cast<size_t>(values_.numel())};
  }

 private:
  at::Tensor values_;
};

class CpuBackend : public Backend {
 public:
  CpuBackend(const Architecture& model, Precision precision)
      : input_(model.input()), trained_input_(model.training().input()), precision_(precision) {}

  at::Tensor Shared(std::span<float> buffer) const override { return BorrowVector<float>(buffer); }
  at::ScalarType inference_type() const override {
    return precision_ == Precision::kBfloat16 ? at::kBFloat16 : at::kFloat;
  }

  at::Tensor Fetch(const Rows& rows) const override {
    return BorrowRows(rows.buffer->Take(rows.first, rows.count).data(), rows.count, input_);
  }
  at::Tensor Fetch(const TrainingBatch& batch) const override {
    return BorrowRows(batch.inputs->bytes(0).data(), batch.inputs->spec().rows, trained_input_)
        .index_select(0, BorrowVector(batch.rows));
  }

  std::unique_ptr<ReadBack> MakeReadBack(int64_t /*max_values*/) const override {
    return std::make_unique<HeldResult>();
  }

 private:
  const InputSpec& input_;
  const InputSpec& trained_input_;
  Precision precision_;
};

// oneDNN has the faster convolutions, but sets each call up anew, which small ones do not repay.
bool RepaysOneDnn(const Architecture& architecture) {
  constexpr double kOperationsPerRow = 4e6;
  double count = 0;
  for (const Node& node : architecture.graph().nodes()) {
    count += node.operation == Operation::kConv ? node.flops : node.Real("conv_flops", 0);
  }
  return count >= kOperationsPerRow;
}

class CpuTorchEngine : public Engine {
 public:
  explicit CpuTorchEngine(const EngineSpec& spec)
      : Engine(spec), backend_(model().architecture(), spec.precision) {
    ConfigureLibTorch();
    // Only oneDNN has the kernels for AVX-512 BF16 and AMX.
    at::globalContext().setUserEnabledMkldnn(spec.precision == Precision::kBfloat16 ||
                                             RepaysOneDnn(model().architecture()));
  }

  std::string Description() const override { return "LibTorch " TORCH_VERSION; }

  std::unique_ptr<Predictor> MakePredictor(const PredictorSpec& predictor) override {
    return MakeEagerPredictor(spec(), backend_, predictor);
  }
  std::unique_ptr<Trainer> MakeTrainer(const TrainerSpec& trainer) override {
    return MakeEagerTrainer(spec(), backend_, trainer);
  }
  std::unique_ptr<Optimizer> MakeOptimizer() override {
    return MakeEagerOptimizer(spec(), backend_);
  }

 private:
  CpuBackend backend_;
};

std::unique_ptr<Engine> MakeCpuTorchEngine(const EngineSpec& spec) {
  return WithShortErrors([&] { return std::make_unique<CpuTorchEngine>(spec); });
}

}  // namespace
}  // namespace hogpen

hogpen::EngineFactory hogpen_engine_factory() { return hogpen::MakeCpuTorchEngine; }
