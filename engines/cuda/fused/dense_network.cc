#include "engines/cuda/fused/dense_network.h"

#include <fmt/format.h>

#include <algorithm>
#include <variant>

#include "engines/cuda/fused/dense_plan.h"
#include "engines/cuda/fused/formula_source.h"
#include "engines/cuda/fused/generated_kernels.h"
#include "engines/cuda/fused/layered_network.h"
#include "engines/cuda/kernels/weight_gemm.h"
#include "gpu/compiling/kernel_library.h"

namespace hogpen::fused {
namespace {

class DenseNetwork : public Network {
 public:
  DenseNetwork(const NetworkSpec& spec, const DensePlan& plan,
               std::unique_ptr<gpu::KernelLibrary> library, int64_t scratch)
      : Network(spec),
        library_(std::move(library)),
        kernel_(library_->Find("hogpen_pass")),
        block_rows_(plan.block_rows()),
        shape_(plan.Shape()),
        weights_(plan.Bind(forms_)) {
    if (!spec.trains()) return;
    const int64_t rows = shape_.across * block_rows_;
    scratch_ = arena_.Zeros<float>(rows * scratch);
    // Each block writes a whole gradient, so there are no more than can run at once.
    shape_.across =
        gpu::Blocks(shape_.across, gpu::Blocks(shape_.across, gpu::CurrentLimits().processors));
    for (size_t i = 0; i < plan.layers().size(); ++i)
      BindGradient(plan.layers()[i], rows, weights_.layers[i]);
  }

  void Predict(std::span<const RowList> rows, cudaStream_t stream) const override {
    for (const RowList& list : rows) {
      gpu::LaunchShape shape = shape_;
      shape.across = gpu::Blocks(list.count, block_rows_);
      const DensePass pass{weights_, list, spec_.outputs};
      gpu::LaunchKernel(kernel_, shape, &pass, sizeof(pass), stream);
    }
  }

  void Differentiate(const RowList& rows, const LossInputs& loss,
                     cudaStream_t stream) const override {
    DensePass pass{.weights = weights_, .rows = rows, .loss = loss};
    pass.loss.scratch = scratch_;
    gpu::LaunchKernel(kernel_, shape_, &pass, sizeof(pass), stream);
    for (const WeightGemm& gemm : products_) MultiplyForWeights({&gemm, 1}, stream);
  }
  int loss_blocks() const override { return static_cast<int>(shape_.across); }

 private:
  void BindGradient(const DensePlan::Layer& layer, int64_t rows, DenseTensors& tensors) {
    const bool bf16 = spec_.bf16();
    if (!layer.first)
      tensors.transposed = forms_.Copy(layer.columns, layer.rows, bf16, /*fragments=*/true).data;
    const auto matrix = [&](void*& memory, int64_t width) {
      memory = arena_.Zeros<std::byte>(rows * width * (bf16 ? 2 : 4));
      return Patches::Plain({memory, bf16}, rows, width, width);
    };
    WeightGemm gemm{.parts = static_cast<int>(shape_.across)};
    const bool kept = layer.layout.warps_down > 0;
    if (!kept) {
      gemm = {matrix(tensors.inputs, layer.layout.inputs),
              matrix(tensors.gradients, layer.layout.outputs)};
      gemm.parts = static_cast<int>(gemm.BestParts());
    }
    // No tensor of such a network is used twice, so any two numbers tell these apart.
    gemm.weights = tensors.weight_parts =
        forms_.Parts(2 * layer.tensor, layer.trained_rows, layer.columns, gemm.parts);
    gemm.biases = tensors.bias_parts =
        forms_.Parts((2 * layer.tensor) + 1, {0}, layer.trained_biases, gemm.parts);
    if (!kept) products_.push_back(gemm);
  }

  std::unique_ptr<gpu::KernelLibrary> library_;
  const void* kernel_;
  int block_rows_;
  gpu::LaunchShape shape_;
  DenseWeights weights_;
  std::vector<WeightGemm> products_;
  float* scratch_ = nullptr;  // For the loss.
};

}  // namespace

std::unique_ptr<Network> MakeNetwork(const NetworkSpec& spec) {
  const std::optional<DensePlan> plan = DensePlan::For(spec);
  if (!plan) return MakeLayeredNetwork(spec);
  const FormulaSource loss =
      spec.trains() ? SourceOf("Loss", *spec.loss, spec.loss->columns()) : FormulaSource();
  auto library = gpu::KernelLibrary::Load(WithKernelHeaders(
      plan->Source() + loss.text +
      KernelText("pass", "DensePass",
                 spec.trains() ? "TrainDense<Model, Loss>" : "Dense<Model>::Predict")));
  if (library == nullptr) return MakeLayeredNetwork(spec);
  return std::make_unique<DenseNetwork>(spec, *plan, std::move(library), loss.scratch);
}

}  // namespace hogpen::fused
