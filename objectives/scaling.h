// How running statistics scale observations, rewards and advantages, on the host and on a GPU.
#ifndef HOGPEN_OBJECTIVES_SCALING_H_
#define HOGPEN_OBJECTIVES_SCALING_H_

#include <cmath>

#include "common/any_device.h"

namespace hogpen {

inline constexpr float kObservationClip = 10;
inline constexpr double kObservationEpsilon = 1e-8;

// The deviation is first rounded as a saved model rounds it, so that it gives the same bits.
HOGPEN_ANY_DEVICE inline float ObservationFactor(double deviation) {
  deviation = static_cast<float>(deviation);
  return static_cast<float>(1 / sqrt((deviation * deviation) + kObservationEpsilon));
}

HOGPEN_ANY_DEVICE inline float Standardized(float value, float mean, float factor) {
  value = (value - mean) * factor;
  return value < -kObservationClip ? -kObservationClip
                                   : (value > kObservationClip ? kObservationClip : value);
}

// From the statistics of discounted returns. No constant is added, so that the scale of the rewards
// does not matter at all.
HOGPEN_ANY_DEVICE inline float RewardFactor(double mean, double deviation) {
  // Returns that hardly vary would otherwise become values too large for a model to reach.
  constexpr double kLargestMean = 10;
  const auto factor = static_cast<float>(1 / fmax(deviation, fabs(mean) / kLargestMean));
  return std::isfinite(factor) ? factor : 1;
}

// The sums over a batch from which its advantages are standardised.
struct AdvantageSums {
  // Each is followed by the sum of its squares.
  enum Place { kCount, kAdvantage, kTarget = 3, kError = 5, kSize = 7 };

  HOGPEN_ANY_DEVICE void Add(float advantage, float target, float value) {
    ++sums[kCount];
    Add(kAdvantage, advantage);
    Add(kTarget, target);
    Add(kError, target - value);
  }
  HOGPEN_ANY_DEVICE double ExplainedVariance() const {
    return Variance(kTarget) > 0 ? 1 - (Variance(kError) / Variance(kTarget)) : 0;
  }
  // These two leave an only step as it is.
  HOGPEN_ANY_DEVICE double Mean() const {
    return sums[kCount] < 2 ? 0 : sums[kAdvantage] / sums[kCount];
  }
  HOGPEN_ANY_DEVICE double Factor() const {
    return sums[kCount] < 2 ? 1 : 1 / (sqrt(Variance(kAdvantage)) + 1e-8);
  }

  double sums[kSize] = {};

 private:
  HOGPEN_ANY_DEVICE void Add(Place place, double value) {
    sums[place] += value;
    sums[place + 1] += value * value;
  }
  HOGPEN_ANY_DEVICE double Variance(Place place) const {
    return fmax(0.0, sums[place + 1] - (sums[place] * sums[place] / sums[kCount])) /
           (sums[kCount] - 1);
  }
};

}  // namespace hogpen

#endif  // HOGPEN_OBJECTIVES_SCALING_H_
