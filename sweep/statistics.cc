#include "sweep/statistics.h"

#include <algorithm>
#include <cmath>

namespace hogpen {
namespace {

constexpr double kConfidence = 0.95;

// The chance that exactly `below` of `count` values fall below the true median.
double ChanceOf(int below, int count) {
  return std::exp(std::lgamma(count + 1) - std::lgamma(below + 1) - std::lgamma(count - below + 1) -
                  (count * std::log(2.0)));
}

}  // namespace

std::optional<Estimate> EstimateMedian(std::vector<double> values) {
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  const int count = static_cast<int>(values.size());
  int trimmed = 0;
  double confidence = 1 - std::ldexp(2.0, -count);
  while (confidence - (2 * ChanceOf(trimmed + 1, count)) >= kConfidence) {
    confidence -= 2 * ChanceOf(++trimmed, count);
  }
  return Estimate{.median = (values[(count - 1) / 2] + values[count / 2]) / 2,
                  .low = values[trimmed],
                  .high = values[count - 1 - trimmed],
                  .confidence = confidence,
                  .count = count};
}

}  // namespace hogpen
