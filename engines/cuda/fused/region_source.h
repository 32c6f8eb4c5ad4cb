// Writes a region as CUDA source for engines/cuda/kernels/region*.h.
#ifndef HOGPEN_ENGINES_CUDA_FUSED_REGION_SOURCE_H_
#define HOGPEN_ENGINES_CUDA_FUSED_REGION_SOURCE_H_

#include <cstddef>
#include <string>
#include <vector>

#include "engines/cuda/fused/job.h"
#include "engines/cuda/fused/region.h"

namespace hogpen::fused {

struct RegionSource {
  std::string text;
  std::vector<void*> pointers;  // For RegionPass, from the first that it was given on.
};

// Defines a struct `name` with Run(const RegionPass&).
RegionSource SourceOf(const std::string& name, const Region& region, const ArrayMemory& memory,
                      size_t first_pointer);

// Defines Model for PlayWhole. `outputs` is the array that the region keeps.
RegionSource ModelSourceOf(const Region& region, const Array* outputs, const ArrayMemory& memory);

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_FUSED_REGION_SOURCE_H_
