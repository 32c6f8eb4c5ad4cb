#include "objectives/moments.h"

#include <utility>

#include "objectives/scaling.h"

namespace hogpen {

double Moments::Deviation(int64_t feature) const {
  return count > 0 ? std::sqrt(squares[feature] / count) : 1;
}

double Moments::Unit(int64_t feature) const {
  return count > 0 ? ObservationUnit(count, squares[feature], distances[feature], clips) : 1;
}

void Moments::Merge(const Moments& other) {
  clips |= other.clips;
  if (other.count == 0 || (count > 0 && other.rough && !rough)) return;
  if (count == 0 || (rough && !other.rough)) {
    const bool either_clips = clips;
    *this = other;
    clips = either_clips;
    return;
  }
  for (size_t i = 0; i < means.size(); ++i) {
    MergeFeature(count, means[i], squares[i], other.count, other.means[i], other.squares[i]);
    distances[i] += other.distances[i];
  }
  count += other.count;
  peak = std::max(peak, other.peak);
}

std::vector<double> Moments::ToNumbers() const {
  std::vector<double> numbers = {count, peak, rough ? 1.0 : 0.0, clips ? 1.0 : 0.0};
  numbers.reserve(NumberCount(features()));
  numbers.insert(numbers.end(), means.begin(), means.end());
  numbers.insert(numbers.end(), squares.begin(), squares.end());
  numbers.insert(numbers.end(), distances.begin(), distances.end());
  return numbers;
}

Moments Moments::FromNumbers(std::span<const double> numbers) {
  Moments moments;
  moments.count = numbers[0];
  moments.peak = numbers[1];
  moments.rough = numbers[2] != 0;
  moments.clips = numbers[3] != 0;
  const std::span<const double> rest = numbers.subspan(NumberCount(0));
  const int64_t features = std::ssize(rest) / 3;
  moments.means.assign(rest.begin(), rest.begin() + features);
  moments.squares.assign(rest.begin() + features, rest.end() - features);
  moments.distances.assign(rest.end() - features, rest.end());
  return moments;
}

Moments MomentsBuilder::Take() {
  Moments moments = std::exchange(sums_, Moments(sums_.features()));
  for (size_t i = 0; moments.count > 0 && i < origin_.size(); ++i) {
    CenterFeature(moments.count, origin_[i], moments.means[i], moments.squares[i]);
  }
  return moments;
}

}  // namespace hogpen
