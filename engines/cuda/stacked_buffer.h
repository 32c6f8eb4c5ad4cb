// An input buffer whose stacks of frames stay on the device, so that only the newest frame of each
// crosses the bus. See InputBufferSpec::stacks.
#ifndef HOGPEN_ENGINES_CUDA_STACKED_BUFFER_H_
#define HOGPEN_ENGINES_CUDA_STACKED_BUFFER_H_

#include <memory>
#include <mutex>

#include "engines/engine.h"

namespace hogpen {

// Needs Pinning::kPersistent.
std::unique_ptr<InputBuffer> MakeStackedBuffer(const InputBufferSpec& spec,
                                               const EngineSpec& engine, std::mutex& set_up);

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_CUDA_STACKED_BUFFER_H_
