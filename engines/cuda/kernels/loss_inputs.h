// What a kernel needs to take a batch's loss. What changes from step to step is behind a pointer.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_LOSS_INPUTS_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_LOSS_INPUTS_H_

#include <cstdint>

#include "common/spaces/table_view.h"
#include "objectives/training_result.h"

namespace hogpen::fused {

inline constexpr int kLossSums = 1 + kMaxLossStatistics;

struct LossInputs {
  TableView labels;  // The loss's columns.
  bool labels_listed =
      false;  // Whether a row's are at its listed index, and not in the batch's order.
  const float* count = nullptr;  // Of the rows that the mean is over. It may be 0.
  const Coefficients* coefficients = nullptr;
  float* priorities = nullptr;  // For each row, if they are wanted.

  // The training step fills in the rest.
  const int32_t* listed = nullptr;  // As RowList::indices.
  int rows = 0;
  float* sums = nullptr;  // For each block: its share of the mean loss and of each statistic.
  float* scratch = nullptr;
  const uint32_t* resting = nullptr;  // As in WeightUpdate.
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_LOSS_INPUTS_H_
