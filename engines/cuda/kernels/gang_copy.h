#ifndef HOGPEN_ENGINES_CUDA_KERNELS_GANG_COPY_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_GANG_COPY_H_

namespace hogpen::fused {

// The kernel with which a gang does its members' copies: see gpu/gang_arguments.h.
const void* GangCopier();

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_GANG_COPY_H_
