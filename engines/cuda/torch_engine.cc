// The entry to libhogpen_cuda.so: the `torch` engine on a GPU.
#include <ATen/Context.h>
#include <ATen/ops/empty.h>
#include <c10/cuda/CUDAFunctions.h>
#include <torch/headeronly/version.h>

#include <algorithm>
#include <string>

#include "engines/cuda/cuda_engine.h"
#include "engines/cuda/cuda_input_buffer.h"
#include "engines/cuda/prefetched_buffer.h"
#include "engines/cuda/stacked_buffer.h"
#include "engines/module.h"
#include "engines/torch/backend.h"
#include "engines/torch/eager.h"
#include "engines/torch/errors.h"
#include "engines/torch/tensors.h"
#include "gpu/cuda_completion.h"
#include "gpu/cuda_device.h"

namespace hogpen {
namespace {

// For Pinning::kPerBatch.
class PageableBuffer : public CudaInputBuffer {
 public:
  using CudaInputBuffer::CudaInputBuffer;

 private:
  // As Tensor.pin_memory() does. LibTorch keeps the block until the copy has read it.
  void StartUpload(std::byte* to, std::span<const std::byte> rows) const override {
    const at::Tensor pinned =
        at::empty({std::ssize(rows)}, at::dtype(at::kByte).pinned_memory(true));
    std::ranges::copy(rows, static_cast<std::byte*>(pinned.data_ptr()));
    const at::Device device(at::kCUDA, c10::cuda::current_device());
    Borrow(to, pinned.sizes(), at::dtype(at::kByte).device(device))
        .copy_(pinned, /*non_blocking=*/true);
  }
};

class CudaReadBack : public ReadBack {
 public:
  CudaReadBack(const CudaEngine& engine, int64_t max_values)
      : engine_(engine), host_(max_values * sizeof(float)), completion_(engine.spec().wait) {}

  void Start(const at::Tensor& values) override {
    count_ = values.numel();
    const gpu::DeviceScope device(engine_.spec().gpu);
    gpu::StartCopy(host_.data(), values.const_data_ptr(), values.nbytes(), gpu::CurrentStream());
    completion_.Record(gpu::CurrentStream());
  }
  bool Ready() override { return completion_.Ready(); }
  void Wait() override { completion_.Wait(); }
  std::span<const float> values() const override { return {host_.data<float>(), count_}; }

 private:
  const CudaEngine& engine_;
  gpu::PinnedMemory host_;
  size_t count_ = 0;
  gpu::Completion completion_;
};

class CudaBackend : public Backend {
 public:
  explicit CudaBackend(const CudaEngine& engine)
      : engine_(engine),
        device_(at::kCUDA, static_cast<at::DeviceIndex>(engine.spec().gpu)),
        trained_input_(engine.model().architecture().training().input()) {}

  at::Tensor Shared(std::span<float> buffer) const override {
    return Borrow(engine_.OnDevice(buffer), {std::ssize(buffer)},
                  at::device(device_).dtype(at::kFloat));
  }
  at::ScalarType inference_type() const override {
    return engine_.spec().precision == Precision::kBfloat16 ? at::kBFloat16 : at::kFloat;
  }

  at::Tensor Fetch(const Rows& rows) const override {
    const gpu::DeviceScope device(engine_.spec().gpu);
    const CudaInputBuffer& buffer = CudaInputBuffer::Of(rows.buffer);
    const InputSpec& input = buffer.spec().InputOf(engine_.model().architecture());
    at::Tensor staging = EmptyRows(rows.count, input, at::device(device_));
    const std::byte* const found =
        buffer.Fetch(rows.first, rows.count, static_cast<std::byte*>(staging.data_ptr()));
    if (found == staging.data_ptr()) return staging;
    return BorrowRows(found, rows.count, input, device_);
  }

  at::Tensor Fetch(const TrainingBatch& batch) const override {
    const gpu::DeviceScope device(engine_.spec().gpu);
    const CudaInputBuffer& buffer = CudaInputBuffer::Of(batch.inputs);
    if (const std::byte* const copy = buffer.DeviceCopy(batch)) {
      return BorrowRows(copy, buffer.spec().rows, trained_input_, device_)
          .index_select(0, ToDevice(BorrowVector(batch.rows)));
    }
    const at::Tensor pinned =
        EmptyRows(std::ssize(batch.rows), trained_input_, at::TensorOptions().pinned_memory(true));
    buffer.Collect(batch, static_cast<std::byte*>(pinned.data_ptr()));
    return ToDevice(pinned);
  }

  std::unique_ptr<ReadBack> MakeReadBack(int64_t max_values) const override {
    return std::make_unique<CudaReadBack>(engine_, max_values);
  }

 private:
  static at::Tensor EmptyRows(int64_t rows, const InputSpec& input, at::TensorOptions options) {
    return at::empty(StoredShape(rows, input), options.dtype(StoredType(input)));
  }
  at::Tensor ToDevice(const at::Tensor& host) const {
    return host.to(device_, host.scalar_type(), /*non_blocking=*/true);
  }

  const CudaEngine& engine_;
  at::Device device_;
  const InputSpec& trained_input_;
};

class CudaTorchEngine : public CudaEngine {
  template <typename Work>
  auto Make(const Work& work) {
    return WithShortErrors([&] {
      const TorchScope scope(/*gradients=*/false);
      return SetUp(work);
    });
  }

 public:
  explicit CudaTorchEngine(const EngineSpec& spec) : CudaEngine(spec), device_(spec.gpu) {
    ConfigureLibTorch();
    at::globalContext().lazyInitDevice(at::kCUDA);
  }

  std::string Description() const override {
    return "LibTorch " TORCH_VERSION " on " + device_name();
  }
  gpu::Device& device() override { return device_; }

  std::unique_ptr<InputBuffer> MakeInputBuffer(const InputBufferSpec& buffer) override {
    return Make([&]() -> std::unique_ptr<InputBuffer> {
      if (buffer.stacks > 0) return MakeStackedBuffer(buffer, spec(), set_up());
      if (buffer.prefetch.depth > 0) return MakePrefetchedBuffer(buffer, spec(), set_up(), device_);
      if (spec().pinning == Pinning::kPerBatch)
        return std::make_unique<PageableBuffer>(buffer, spec(), set_up());
      return std::make_unique<CudaInputBuffer>(buffer, spec(), set_up());
    });
  }
  std::unique_ptr<Predictor> MakePredictor(const PredictorSpec& predictor) override {
    return Make([&] { return MakeEagerPredictor(spec(), backend_, predictor); });
  }
  std::unique_ptr<Trainer> MakeTrainer(const TrainerSpec& trainer) override {
    return Make([&] { return MakeEagerTrainer(spec(), backend_, trainer); });
  }
  std::unique_ptr<Optimizer> MakeOptimizer() override {
    return Make([&] { return MakeEagerOptimizer(spec(), backend_); });
  }

 private:
  gpu::CudaDevice device_;
  CudaBackend backend_{*this};
};

std::unique_ptr<Engine> MakeCudaTorchEngine(const EngineSpec& spec) {
  // LibTorch looks for its CUDA half once, when it is first used.
  if (!at::hasCUDA()) {
    throw RunError("LibTorch has already started without CUDA; load the GPU's engine first");
  }
  return WithShortErrors([&] { return std::make_unique<CudaTorchEngine>(spec); });
}

}  // namespace
}  // namespace hogpen

hogpen::EngineFactory hogpen_engine_factory() { return hogpen::MakeCudaTorchEngine; }
