// A network whose whole pass is one kernel, generated for it.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_DENSE_NETWORK_H_
#define HOGPEN_ENGINES_CUDA_FUSED_DENSE_NETWORK_H_

#include <memory>

#include "engines/cuda/fused/network.h"

namespace hogpen::fused {

// That, if the model has a DensePlan and there is a compiler. Else a layered one.
std::unique_ptr<Network> MakeNetwork(const NetworkSpec& spec);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_DENSE_NETWORK_H_
