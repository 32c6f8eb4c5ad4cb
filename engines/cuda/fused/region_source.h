// Writes a region as CUDA source for engines/cuda/kernels/region*.h.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_REGION_SOURCE_H_
#define HOGPEN_ENGINES_CUDA_FUSED_REGION_SOURCE_H_

#include "engines/cuda/fused/job.h"
#include "engines/cuda/fused/region.h"
#include "engines/cuda/fused/shared_kernel.h"

namespace hogpen::fused {

KernelPart SourceOf(const Region& region, const ArrayMemory& memory);

// Defines Model for PlayWhole. `outputs` is the array that the region keeps.
KernelPart ModelSourceOf(const Region& region, const Array* outputs, const ArrayMemory& memory);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_REGION_SOURCE_H_
