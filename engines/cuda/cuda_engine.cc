#include "engines/cuda/cuda_engine.h"

#include <ATen/Context.h>

#include <bit>

#include "common/error.h"
#include "engines/cuda/cuda_input_buffer.h"
#include "engines/cuda/prefetched_buffer.h"
#include "engines/cuda/stacked_buffer.h"

namespace hogpen {

CudaEngine::CudaEngine(const EngineSpec& spec) : Engine(spec), device_(spec.gpu) {
  // LibTorch looks for its CUDA half once, when it is first used.
  if (!at::hasCUDA()) {
    throw RunError("LibTorch has already started without CUDA; load the GPU's engine first");
  }
  ConfigureLibTorch();
  at::globalContext().lazyInitDevice(at::kCUDA);

  const gpu::DeviceScope device(spec.gpu);
  if (spec.attach) {
    buffers_ = static_cast<float*>(
        attached_.emplace(std::bit_cast<cudaIpcMemHandle_t>(*spec.attach)).data());
    return;
  }
  const std::span<float> first = model().weights(Weights::kOnline);
  const size_t bytes = SharedModel::kBuffers * first.size_bytes();
  buffers_ = owned_.emplace(bytes).data<float>();
  gpu::CopyAndWait(buffers_, first.data(), bytes, gpu::CurrentStream());
}

DeviceModelHandle CudaEngine::Share() const {
  if (spec().attach) return *spec().attach;
  return OnGpu([&] { return std::bit_cast<DeviceModelHandle>(owned_->Share()); });
}

float* CudaEngine::OnDevice(std::span<float> buffer) const {
  return buffers_ + (buffer.data() - model().weights(Weights::kOnline).data());
}

at::Tensor CudaEngine::Shared(std::span<float> buffer) const {
  return Borrow(OnDevice(buffer), {std::ssize(buffer)},
                at::device(tensor_device()).dtype(at::kFloat));
}

std::unique_ptr<InputBuffer> CudaEngine::MakeInputBuffer(const InputBufferSpec& buffer) {
  return SetUp([&]() -> std::unique_ptr<InputBuffer> {
    if (buffer.stacks > 0) return MakeStackedBuffer(buffer, spec(), set_up_);
    if (buffer.prefetch.depth > 0) return MakePrefetchedBuffer(buffer, spec(), set_up_, device_);
    return std::make_unique<CudaInputBuffer>(buffer, spec(), set_up_);
  });
}

void CudaEngine::AddToWeights(std::span<const float> change) {
  OnGpu([&] {
    const TorchScope scope(/*gradients=*/false);
    const at::Tensor weights = Shared(model().weights(Weights::kOnline));
    weights.add_(Borrow(change.data(), {std::ssize(change)}, at::kFloat).to(tensor_device()));
    // Reading a weight back waits for the sum.
    weights[0].item();
  });
  model().MarkChanged(Weights::kOnline);
}

void CudaEngine::CopyWeights(Weights from, Weights to) {
  const std::span<float> source = model().weights(from);
  OnGpu([&] {
    gpu::CopyAndWait(OnDevice(model().weights(to)), OnDevice(source), source.size_bytes(),
                     gpu::CurrentStream());
  });
  model().MarkChanged(to);
}

void CudaEngine::Download(std::span<float> host) {
  OnGpu([&] {
    gpu::CopyAndWait(host.data(), OnDevice(host), host.size_bytes(), gpu::CurrentStream());
  });
}

}  // namespace hogpen
