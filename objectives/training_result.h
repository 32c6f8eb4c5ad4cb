// The figures of one backward step.
#ifndef HOGPEN_OBJECTIVES_TRAINING_RESULT_H_
#define HOGPEN_OBJECTIVES_TRAINING_RESULT_H_

#include <array>

#include "objectives/loss.h"

namespace hogpen {

struct TrainingResult {
  float loss = 0;
  // Before clipping; 0 under GradientUse::kDiscard. If it is not finite, nothing was applied.
  float gradient_norm = 0;
  std::array<float, kMaxLossStatistics> statistics{};  // The objective's, as means over the rows.
};

}  // namespace hogpen

#endif  // HOGPEN_OBJECTIVES_TRAINING_RESULT_H_
