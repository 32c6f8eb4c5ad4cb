// What all losses have in common. A loss is a plain value with four members:
//
//   kName                       that of its type, for kernels that are generated
//   Columns Labels() const      what it needs to know of each row, beside the model's outputs
//   kStatistics                 the names of the figures that it reports for each row
//   float operator()(LossRow)   a row's loss, for the host and for a GPU. A generated kernel adds a
//                               second argument, a constant copy of the loss's Distribution
#ifndef HOGPEN_OBJECTIVES_LOSS_H_
#define HOGPEN_OBJECTIVES_LOSS_H_

#include <cmath>
#include <cstdint>

#include "common/any_device.h"
#include "common/spaces/table_view.h"

namespace hogpen {

inline constexpr int kMaxLossStatistics = 5;

struct LossRow {
  const float* outputs;
  int columns;  // Of the outputs.
  const TableView& labels;
  int64_t index;
  float share;
  float* gradient;    // Receives the loss's gradient times `share`, for every output.
  float* statistics;  // The row's are added to these.

  template <typename T>
  HOGPEN_ANY_DEVICE const T* label(int column) const {
    return labels.row<T>(column, index);
  }
};

// Half the squared error up to `threshold`, and linear beyond it (Huber, 1964).
HOGPEN_ANY_DEVICE inline float SmoothL1(float error, float threshold, float& slope) {
  // A NaN fails the comparison, and so reaches the slope.
  slope = fabsf(error) >= threshold ? copysignf(threshold, error) : error;
  return slope * (error - (0.5F * slope));
}

// Where a smooth-L1 loss turns linear. An error beyond that pulls no harder for being larger, so
// the value would settle below the mean of a rare large reward. With normalised rewards it
// therefore spans every return seen so far, and only a wild estimate is held back.
HOGPEN_ANY_DEVICE inline float SmoothL1Threshold(float largest_return) {
  return fmaxf(1, 2 * largest_return);
}

}  // namespace hogpen

#endif  // HOGPEN_OBJECTIVES_LOSS_H_
