#include "objectives/moments.h"

#include <utility>

namespace hogpen {

double Moments::Deviation(int64_t feature) const {
  return count > 0 ? std::sqrt(squares[feature] / count) : 1;
}

void Moments::Merge(const Moments& other) {
  if (other.count == 0) return;
  for (size_t i = 0; i < means.size(); ++i) {
    MergeFeature(count, means[i], squares[i], other.count, other.means[i], other.squares[i]);
  }
  count += other.count;
  peak = std::max(peak, other.peak);
}

Moments MomentsBuilder::Take() {
  Moments moments = std::exchange(sums_, Moments(sums_.features()));
  for (size_t i = 0; moments.count > 0 && i < origin_.size(); ++i) {
    CenterFeature(moments.count, origin_[i], moments.means[i], moments.squares[i]);
  }
  return moments;
}

}  // namespace hogpen
