// An input buffer with its pinning and its copy on the device.
#ifndef HOGPEN_ENGINES_CUDA_CUDA_INPUT_BUFFER_H_
#define HOGPEN_ENGINES_CUDA_CUDA_INPUT_BUFFER_H_

#include <cstddef>
#include <mutex>
#include <optional>

#include "engines/engine.h"
#include "gpu/cuda_memory.h"

namespace hogpen {

class CudaInputBuffer : public InputBuffer {
 public:
  // Upload holds `set_up`, which outlives the buffer.
  CudaInputBuffer(const InputBufferSpec& spec, const EngineSpec& engine, std::mutex& set_up);

  // Every buffer that an engine on a GPU is given is one that it made.
  static const CudaInputBuffer& Of(const InputBuffer* buffer) {
    return static_cast<const CudaInputBuffer&>(*buffer);
  }

  void Upload() override;

  // Where work that is submitted to the current stream from now on finds these rows on the device.
  // That may be `staging`, which has room for them.
  virtual const std::byte* Fetch(int64_t first, int count, std::byte* staging) const;

  // The device's copy of the buffer if the batch's rows are up to date in it, else null.
  const std::byte* DeviceCopy(const TrainingBatch& batch) const;
  // The host's rows as kernels see them, or null if they are not pinned.
  const std::byte* mapped() const { return registration_ ? registration_->mapped() : nullptr; }

  // Copies the batch's rows from the host's buffer, end to end.
  void Collect(const TrainingBatch& batch, std::byte* to) const;

 protected:
  // On the current stream.
  virtual void StartUpload(std::byte* to, std::span<const std::byte> rows) const;

 private:
  int gpu_;
  std::mutex& set_up_;
  std::optional<gpu::HostRegistration> registration_;
  std::optional<gpu::DeviceMemory> device_copy_;
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_CUDA_CUDA_INPUT_BUFFER_H_
