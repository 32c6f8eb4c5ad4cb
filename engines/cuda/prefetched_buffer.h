// An input buffer whose rows a gpu::Prefetcher copies ahead. See InputBufferSpec::prefetch.
#ifndef HOGPEN_ENGINES_CUDA_PREFETCHED_BUFFER_H_
#define HOGPEN_ENGINES_CUDA_PREFETCHED_BUFFER_H_

#include <memory>
#include <mutex>

#include "engines/engine.h"
#include "gpu/torch_device.h"

namespace hogpen {

// `device` outlives the buffer. A submit that breaks the promised order throws RunError.
std::unique_ptr<InputBuffer> MakePrefetchedBuffer(const InputBufferSpec& spec,
                                                  const EngineSpec& engine, std::mutex& set_up,
                                                  gpu::TorchDevice& device);

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_CUDA_PREFETCHED_BUFFER_H_
