#include "engines/cuda/cuda_engine.h"

#include <ATen/Context.h>

#include "common/error.h"
#include "engines/cuda/cuda_input_buffer.h"

namespace hogpen {

CudaEngine::CudaEngine(const EngineSpec& spec)
    : Engine(spec), device_(spec.gpu), buffers_(UploadModel()) {
  // LibTorch looks for its CUDA half once, when it is first used.
  if (!at::hasCUDA()) {
    throw RunError("LibTorch has already started without CUDA; load the GPU's engine first");
  }
  ConfigureLibTorch();
  at::globalContext().lazyInitDevice(at::kCUDA);
}

gpu::DeviceMemory CudaEngine::UploadModel() const {
  const gpu::DeviceScope device(spec().gpu);
  const std::span<float> first = model().weights(Weights::kOnline);
  const size_t bytes = SharedModel::kBuffers * first.size_bytes();
  gpu::DeviceMemory buffers(bytes);
  gpu::CopyAndWait(buffers.data(), first.data(), bytes, gpu::CurrentStream());
  return buffers;
}

float* CudaEngine::OnDevice(std::span<float> buffer) const {
  return buffers_.data<float>() + (buffer.data() - model().weights(Weights::kOnline).data());
}

at::Tensor CudaEngine::Shared(std::span<float> buffer) const {
  return Borrow(OnDevice(buffer), {std::ssize(buffer)},
                at::device(tensor_device()).dtype(at::kFloat));
}

std::unique_ptr<InputBuffer> CudaEngine::MakeInputBuffer(const InputBufferSpec& buffer) {
  return SetUp([&] { return std::make_unique<CudaInputBuffer>(buffer, spec(), set_up_); });
}

void CudaEngine::CopyWeights(Weights from, Weights to) {
  const std::span<float> source = model().weights(from);
  OnGpu([&] {
    gpu::CopyAndWait(OnDevice(model().weights(to)), OnDevice(source), source.size_bytes(),
                     gpu::CurrentStream());
  });
  model().MarkChanged(to);
}

void CudaEngine::Download(Weights which) {
  const std::span<float> host = model().weights(which);
  OnGpu([&] {
    gpu::CopyAndWait(host.data(), OnDevice(host), host.size_bytes(), gpu::CurrentStream());
  });
}

}  // namespace hogpen
