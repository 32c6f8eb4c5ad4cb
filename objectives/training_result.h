// What a training step is told, and the figures that it gives.
#ifndef HOGPEN_OBJECTIVES_TRAINING_RESULT_H_
#define HOGPEN_OBJECTIVES_TRAINING_RESULT_H_

#include <array>
#include <cstdint>

#include "common/any_device.h"

namespace hogpen {

inline constexpr int kMaxLossStatistics = 11;

// The numbers of a program's formulas that change during a run.
using Coefficients = std::array<float, 8>;
// The rewards' normaliser fills this one in: the largest magnitude that a discounted return has
// had, in the units that are learned. It is 0 without that normaliser. A program's own follow,
// and then its dials.
inline constexpr int kLargestReturn = 0;
inline constexpr int kFirstDial = 4;

// In a list of rows to train on, one that only leads up to those after it, or that is padding. It
// goes through the model, and is left out of the loss and of the mean.
HOGPEN_ANY_DEVICE constexpr int32_t Uncounted(int32_t row) { return ~row; }
HOGPEN_ANY_DEVICE constexpr bool Counts(int32_t listed) { return listed >= 0; }
HOGPEN_ANY_DEVICE constexpr int32_t RowOf(int32_t listed) { return listed ^ (listed >> 31); }

struct TrainingResult {
  HOGPEN_ANY_DEVICE void Add(const TrainingResult& other, float weight = 1) {
    loss += weight * other.loss;
    gradient_norm += weight * other.gradient_norm;
    for (int i = 0; i < kMaxLossStatistics; ++i) statistics[i] += weight * other.statistics[i];
  }

  float loss = 0;
  // Before clipping; 0 under GradientUse::kDiscard. If it is not finite, nothing was applied.
  float gradient_norm = 0;
  std::array<float, kMaxLossStatistics> statistics{};  // The loss's, as means over the rows.
};

}  // namespace hogpen

#endif  // HOGPEN_OBJECTIVES_TRAINING_RESULT_H_
