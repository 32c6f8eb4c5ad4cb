// One step of some of a batch's environments, before and after the network.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_ACTING_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_ACTING_H_

#include <cuda_runtime_api.h>

#include "engines/cuda/kernels/acting_layout.h"

namespace hogpen::fused {

void Receive(const Arrival& arrival, cudaStream_t stream);
void Act(const Acting& acting, cudaStream_t stream);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_ACTING_H_
