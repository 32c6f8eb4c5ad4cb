// Any graph, with a kernel or a few for each node.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_LAYERED_NETWORK_H_
#define HOGPEN_ENGINES_CUDA_FUSED_LAYERED_NETWORK_H_

#include <memory>

#include "engines/cuda/fused/network.h"

namespace hogpen::fused {

std::unique_ptr<Network> MakeLayeredNetwork(const NetworkSpec& spec);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_LAYERED_NETWORK_H_
