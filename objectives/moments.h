// Running means and variances, which merge by count (Chan, Golub and LeVeque, 1979).
#ifndef HOGPEN_OBJECTIVES_MOMENTS_H_
#define HOGPEN_OBJECTIVES_MOMENTS_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "common/any_device.h"

namespace hogpen {

// One feature's share of Moments::Merge.
HOGPEN_ANY_DEVICE inline void MergeFeature(double count, double& mean, double& squares,
                                           double other_count, double other_mean,
                                           double other_squares) {
  const double share = other_count / (count + other_count);
  const double gap = other_mean - mean;
  mean += gap * share;
  squares += other_squares + (gap * gap * count * share);
}

// Turns the sums of distances from `origin`, and of their squares, into those of Moments.
HOGPEN_ANY_DEVICE inline void CenterFeature(double count, double origin, double& mean,
                                            double& squares) {
  const double distance = mean / count;
  squares -= mean * distance;
  if (squares < 0) squares = 0;
  mean = origin + distance;
}

struct Moments {
  explicit Moments(int64_t features = 0)
      : means(features), squares(features), distances(features) {}

  int64_t features() const { return std::ssize(means); }
  // 1 before the first sample.
  double Deviation(int64_t feature) const;
  // What an observation is divided by: ObservationUnit.
  double Unit(int64_t feature) const;
  void Merge(const Moments& other);

  // For shared memory and other ranks: all of it as numbers, and back.
  static int64_t NumberCount(int64_t features) { return 4 + (3 * features); }
  std::vector<double> ToNumbers() const;
  static Moments FromNumbers(std::span<const double> numbers);

  // The first samples have no limits to keep an outlier in. They only set the limits for later
  // ones, and a merge with those drops them.
  bool rough = false;
  // Whether the model is from a file of normaliser format 1, and so has learned inputs that are
  // clipped at 10 deviations. A merge keeps that.
  bool clips = false;
  double count = 0;
  double peak = 0;  // The largest magnitude of any feature.
  std::vector<double> means;
  std::vector<double> squares;  // The sums of squared distances from the means.
  // Of observations: the sums of distances from the means that they were standardised by.
  std::vector<double> distances;
};

// Takes samples one by one, at a few additions for each value.
class MomentsBuilder {
 public:
  explicit MomentsBuilder(int64_t features) : origin_(features), sums_(features) {}

  // `rows` has whole samples, end to end.
  template <typename T>
  void Add(std::span<const T> rows) {
    const size_t features = origin_.size();
    if (sums_.count == 0) origin_.assign(rows.begin(), rows.begin() + features);
    double peak = sums_.peak;
    for (const T* row = rows.data(); row < rows.data() + rows.size(); row += features) {
      for (size_t i = 0; i < features; ++i) {
        const double distance = row[i] - origin_[i];
        sums_.means[i] += distance;
        sums_.squares[i] += distance * distance;
        peak = std::max<double>(peak, std::abs(row[i]));
      }
      ++sums_.count;
    }
    sums_.peak = peak;
  }

  // Of the samples since the last call.
  Moments Take();

 private:
  // Distances from the first sample do not lose a small variance beside a large mean.
  std::vector<double> origin_;
  Moments sums_;
};

}  // namespace hogpen

#endif  // HOGPEN_OBJECTIVES_MOMENTS_H_
