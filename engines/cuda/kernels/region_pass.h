// What a generated kernel of a network is launched with. A product in tiles counts as a region.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_REGION_PASS_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_REGION_PASS_H_

#include <array>

#include "engines/cuda/kernels/loss_inputs.h"
#include "engines/cuda/kernels/row_list.h"

namespace hogpen::fused {

struct RegionPass {
  static constexpr int kMostRegions = 8;
  static constexpr int kMostPointers = 192;

  RowList rows;  // Its `first` and `count` hold for regions that read no stored rows too.
  LossInputs loss;
  int step = 0;  // Of a recurrent cell that takes a launch for each.
  // For each region, which is blockIdx.y: the blocks that take turns at its rows, and its first
  // pointer.
  std::array<int, kMostRegions> blocks{};
  std::array<int, kMostRegions> firsts{};
  std::array<void*, kMostPointers> pointers{};
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_REGION_PASS_H_
