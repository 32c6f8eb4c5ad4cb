// The sums of one of an environment's own numbers, on the host or on a GPU.
#ifndef HOGPEN_COMMON_INFO_FIGURES_H_
#define HOGPEN_COMMON_INFO_FIGURES_H_

#include "common/any_device.h"

namespace hogpen {

// Laid out as in envs/gym/worker/info.py.
struct InfoFigures {
  // The sums of a whole run must stay finite.
  static constexpr double kLargest = 1e280;

  // NaN stands for a step that has no such number.
  HOGPEN_ANY_DEVICE void Add(double value, bool ended) {
    if (!(-kLargest < value && value < kLargest)) return;
    sum += value;
    ++count;
    if (ended) AddFinal(value);
  }
  HOGPEN_ANY_DEVICE void AddFinal(double value) {
    final_sum += value;
    ++final_count;
  }
  HOGPEN_ANY_DEVICE InfoFigures& operator+=(const InfoFigures& more) {
    sum += more.sum;
    count += more.count;
    final_sum += more.final_sum;
    final_count += more.final_count;
    return *this;
  }

  double sum = 0;
  double count = 0;
  double final_sum = 0;  // These two are over the episodes that ended.
  double final_count = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_COMMON_INFO_FIGURES_H_
