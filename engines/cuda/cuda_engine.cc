#include "engines/cuda/cuda_engine.h"

#include <bit>

#include "engines/cuda/kernels/optimizer.h"
#include "gpu/cuda_error.h"

namespace hogpen {

CudaEngine::CudaEngine(const EngineSpec& spec) : Engine(spec), name_(gpu::GpuName(spec.gpu)) {
  const gpu::DeviceScope device(spec.gpu);
  if (spec.sharing.runs > 1) gpu::PoolMemory();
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
  const gpu::DeviceScope device(spec().gpu);
  return std::bit_cast<DeviceModelHandle>(owned_->Share());
}

float* CudaEngine::OnDevice(std::span<float> buffer) const {
  return buffers_ + (buffer.data() - model().weights(Weights::kOnline).data());
}

void CudaEngine::AddToWeights(std::span<const float> change) {
  SetUp([&] {
    cudaStream_t stream = gpu::CurrentStream();
    if (!change_) change_.emplace(change.size_bytes());
    gpu::StartCopy(change_->data(), change.data(), change.size_bytes(), stream);
    fused::AddAtomically({change_->data<float>(), buffers_, std::ssize(change)}, stream);
    gpu::Check(cudaStreamSynchronize(stream), "add to the weights");
  });
  model().MarkChanged(Weights::kOnline);
}

void CudaEngine::CopyWeights(Weights from, Weights to) {
  const gpu::DeviceScope device(spec().gpu);
  const std::span<float> source = model().weights(from);
  gpu::CopyAndWait(OnDevice(model().weights(to)), OnDevice(source), source.size_bytes(),
                   gpu::CurrentStream());
  model().MarkChanged(to);
}

void CudaEngine::SetWeights(Weights which, std::span<const float> values) {
  const gpu::DeviceScope device(spec().gpu);
  gpu::CopyAndWait(OnDevice(model().weights(which)), values.data(), values.size_bytes(),
                   gpu::CurrentStream());
  model().MarkChanged(which);
}

void CudaEngine::Download(std::span<float> host) {
  const gpu::DeviceScope device(spec().gpu);
  gpu::CopyAndWait(host.data(), OnDevice(host), host.size_bytes(), gpu::CurrentStream());
}

}  // namespace hogpen
