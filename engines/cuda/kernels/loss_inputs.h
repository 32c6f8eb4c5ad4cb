// What a kernel needs to take a batch's loss. What changes from step to step is behind a pointer.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_LOSS_INPUTS_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_LOSS_INPUTS_H_

#include <cstdint>

#include "common/spaces/table_view.h"
#include "objectives/loss.h"

namespace hogpen::fused {

inline constexpr int kLossSums = 1 + kMaxLossStatistics;

struct LossInputs {
  TableView labels;
  const int32_t* label_rows = nullptr;  // Null if they are in the batch's order.
  const int32_t* rows = nullptr;        // How many count. The others get a gradient of zero.
  const void* loss = nullptr;           // A copy of the objective's alternative.
  float* sums = nullptr;  // For each block: its share of the mean loss and of each statistic.
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_LOSS_INPUTS_H_
