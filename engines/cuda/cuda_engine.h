// What both engines on a GPU share: its copy of the model, and input buffers.
#ifndef HOGPEN_ENGINES_CUDA_CUDA_ENGINE_H_
#define HOGPEN_ENGINES_CUDA_CUDA_ENGINE_H_

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "engines/engine.h"
#include "gpu/cuda_memory.h"
#include "gpu/cuda_stream.h"

namespace hogpen {

class CudaEngine : public Engine {
 public:
  explicit CudaEngine(const EngineSpec& spec);

  DeviceModelHandle Share() const override;
  void AddToWeights(std::span<const float> change) override;
  void CopyWeights(Weights from, Weights to) override;
  void SetWeights(Weights which, std::span<const float> values) override;
  void Download(std::span<float> host) override;

  // The device's version of one of the SharedModel's buffers.
  float* OnDevice(std::span<float> buffer) const;

  // Calls `work` with this GPU current, one thread at a time: allocating or waiting could spoil
  // another's graph capture.
  template <typename Work>
  auto SetUp(const Work& work) const {
    const std::scoped_lock lock(set_up_);
    const gpu::DeviceScope device(spec().gpu);
    return work();
  }

 protected:
  const std::string& device_name() const { return name_; }
  std::mutex& set_up() const { return set_up_; }

 private:
  std::string name_;
  std::optional<gpu::DeviceMemory> owned_;  // One of these two holds `buffers_`.
  std::optional<gpu::AttachedMemory> attached_;
  float* buffers_ = nullptr;  // SharedModel::kBuffers of them, as they lie on the host.
  std::optional<gpu::DeviceMemory> change_;  // From the first AddToWeights on.
  mutable std::mutex set_up_;
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_CUDA_CUDA_ENGINE_H_
