// How running statistics scale observations, rewards and advantages, on the host and on a GPU.
#ifndef HOGPEN_OBJECTIVES_SCALING_H_
#define HOGPEN_OBJECTIVES_SCALING_H_

#include <cmath>
#include <cstdint>

#include "common/any_device.h"
#include "objectives/returns.h"

namespace hogpen {

// The deviation, but wider for a value that seldom leaves its usual place. Its rare readings then
// lie at about 4, however rare they are, and do not saturate the model. The arguments are of
// Moments.
HOGPEN_ANY_DEVICE inline double ObservationUnit(double count, double squares, double distances,
                                                bool clips) {
  const double deviation = sqrt(squares / count);
  return clips || distances == 0 ? deviation : fmax(deviation, squares / (2 * distances));
}

// A value that has never varied has the factor 0, so that nothing depends on its unit. The
// deviation is first rounded as a saved model rounds it, so that it gives the same bits. `clips` is
// Moments::clips.
HOGPEN_ANY_DEVICE inline float ObservationFactor(double deviation, bool clips) {
  deviation = static_cast<float>(deviation);
  const auto factor = static_cast<float>(1 / sqrt((deviation * deviation) + (clips ? 1e-8 : 0)));
  return std::isfinite(factor) ? factor : 0;
}

// Beyond 5 deviations the result grows as the logarithm. So it stays small enough for a model, and
// two rare values stay apart.
HOGPEN_ANY_DEVICE inline float Standardized(float value, float mean, float factor, bool clips) {
  constexpr float kLinear = 5;
  constexpr float kClip = 10;
  constexpr float kFarthest = 1e30F;
  value = (value - mean) * factor;
  const float size = fabsf(value);
  if (!(size > kLinear)) return value;
  return copysignf(
      clips ? fminf(size, kClip) : kLinear * (1 + logf(fminf(size, kFarthest) / kLinear)), value);
}

// What an observation's value counts as in the statistics, so that an outlier cannot take them
// over. Values that stay far out widen the deviation, and with it this limit.
HOGPEN_ANY_DEVICE inline float Winsorized(float value, float mean, float factor) {
  constexpr float kMostDeviations = 30;
  const float distance = (value - mean) * factor;
  return fabsf(distance) > kMostDeviations ? mean + (copysignf(kMostDeviations, distance) / factor)
                                           : value;
}

// Whether observations that are counted now are Moments::rough, given the statistics so far.
HOGPEN_ANY_DEVICE inline bool RoughObservations(double count, bool rough) {
  constexpr double kEnoughForLimits = 256;
  return count == 0 || (rough && count < kEnoughForLimits);
}

// What the rewards' normaliser keeps statistics of.
enum class RewardSample : uint8_t {
  kReturns,  // Discounted ones.
  kSingle,   // Rewards, less the zeros.
  kBinned,   // Discounted returns too, which are scaled to lie within kBinnedRange of zero.
};

inline constexpr double kBinnedRange = 5;

// Of one environment.
struct RunningReturn {
  // Returns the sample that the step gives.
  HOGPEN_ANY_DEVICE double Add(RewardSample kind, double gamma, float reward, Ending ending) {
    constexpr double kLongestHorizon = 1000;
    double sample = sum = ((kind == RewardSample::kSingle ? 0 : gamma) * sum) + reward;
    // A value looks past a time limit, where rewards may go on as they were. A single one may be a
    // prize for getting there.
    if (kind == RewardSample::kBinned && ending == Ending::kTruncated) {
      const double steady =
          fmin(1 / (1 - gamma), kLongestHorizon) * fminf(fabsf(reward), fabsf(last));
      if (steady > fabs(sample)) sample = copysign(steady, reward);
    }
    last = reward;
    if (ending != Ending::kNone) *this = {};
    return sample;
  }

  double sum = 0;
  float last = 0;
};

// A reward counts as no more than a multiple of the largest sample so far. One huge reward then
// leaves the others their weight, and one that recurs soon counts in full.
HOGPEN_ANY_DEVICE inline float RewardLimit(float clip, double peak, RewardSample kind) {
  const double growth = kind == RewardSample::kSingle ? 100 : 10;
  return peak > 0 ? static_cast<float>(fmin(double{clip}, growth * peak)) : clip;
}

// Whether rewards whose largest magnitude was `own_peak` are Moments::rough, given the statistics
// before them. Zeros alone must not replace the only rewards that have been seen.
HOGPEN_ANY_DEVICE inline bool RoughRewards(double peak, bool rough, double own_peak) {
  return peak == 0 || (rough && own_peak == 0);
}

struct RewardStatistics {
  // What rewards are multiplied by. No constant is added, so that their scale does not matter.
  HOGPEN_ANY_DEVICE float Factor() const {
    // Returns that hardly vary would otherwise become values too large for a model to reach.
    constexpr double kLargestMean = 10;
    const double least =
        kind == RewardSample::kBinned ? peak / kBinnedRange : fabs(mean) / kLargestMean;
    const auto factor = static_cast<float>(
        1 / (kind == RewardSample::kSingle ? hypot(mean, deviation) : fmax(deviation, least)));
    return std::isfinite(factor) ? factor : 1;
  }

  // Scales the rule's rewards, and returns the coefficient kLargestReturn.
  HOGPEN_ANY_DEVICE float Apply(ReturnRule& rule) const {
    // A replayed reward is trained on as the statistics have counted it. Hindsight may have rewards
    // before they have seen any.
    const double most = kind == RewardSample::kBinned ? 2 * peak : peak;
    if (kind != RewardSample::kReturns && most > 0)
      rule.reward_clip = fminf(rule.reward_clip, static_cast<float>(most));
    rule.reward_scale *= Factor();
    return static_cast<float>(peak * rule.reward_scale);
  }

  double mean = 0;
  double deviation = 1;
  double peak = 0;
  RewardSample kind = RewardSample::kReturns;
};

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
