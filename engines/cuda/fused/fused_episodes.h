// DeviceEpisodes for the `fused` engine.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_FUSED_EPISODES_H_
#define HOGPEN_ENGINES_CUDA_FUSED_FUSED_EPISODES_H_

#include <memory>

#include "engines/cuda/cuda_engine.h"
#include "engines/device_episodes.h"

namespace hogpen::fused {

// It starts to compile its kernels.
std::shared_ptr<DeviceEpisodes> MakeFusedEpisodes(const CudaEngine& engine,
                                                  const DeviceEpisodesSpec& spec);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_FUSED_EPISODES_H_
