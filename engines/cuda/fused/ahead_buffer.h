// An input buffer with a Prefetch, which copies its next batches on a stream of its own.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_AHEAD_BUFFER_H_
#define HOGPEN_ENGINES_CUDA_FUSED_AHEAD_BUFFER_H_

#include <memory>
#include <mutex>

#include "engines/engine.h"

namespace hogpen::fused {

std::unique_ptr<InputBuffer> MakeAheadBuffer(const InputBufferSpec& spec, const EngineSpec& engine,
                                             std::mutex& set_up);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_AHEAD_BUFFER_H_
