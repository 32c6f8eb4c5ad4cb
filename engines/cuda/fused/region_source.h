// Writes a region as CUDA source for engines/cuda/kernels/region*.h.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_REGION_SOURCE_H_
#define HOGPEN_ENGINES_CUDA_FUSED_REGION_SOURCE_H_

#include <string>
#include <vector>

#include "engines/cuda/fused/job.h"
#include "engines/cuda/fused/region.h"

namespace hogpen::fused {

struct RegionSource {
  std::string text;
  std::vector<void*> pointers;  // For RegionPass.
};

// The body of a struct with Run(const RegionPass&, int first_pointer). Regions that differ only in
// their memory have the same text.
RegionSource SourceOf(const Region& region, const ArrayMemory& memory);

// Defines Model for PlayWhole. `outputs` is the array that the region keeps.
RegionSource ModelSourceOf(const Region& region, const Array* outputs, const ArrayMemory& memory);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_REGION_SOURCE_H_
