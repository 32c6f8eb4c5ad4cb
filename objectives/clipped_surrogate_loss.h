// The loss of PPO (Schulman et al., 2017). With r the ratio of new to old probability, it is
//   -min(r * advantage, clamp(r, 1 - clip, 1 + clip) * advantage) - entropy_weight * entropy
//     + value_weight * (value - target)^2 / 2
#ifndef HOGPEN_OBJECTIVES_CLIPPED_SURROGATE_LOSS_H_
#define HOGPEN_OBJECTIVES_CLIPPED_SURROGATE_LOSS_H_

#include <array>
#include <cmath>
#include <cstdint>

#include "objectives/distribution.h"
#include "objectives/loss.h"

namespace hogpen {

struct ClippedSurrogateLoss {
  enum Label : uint8_t { kChoices, kSample, kMask, kTarget, kAdvantage, kLogProbability, kValue };
  static constexpr const char* kName = "ClippedSurrogateLoss";
  static constexpr std::array kStatistics = {"policy_loss", "value_loss", "entropy", "approx_kl",
                                             "clip_fraction"};
  static constexpr int kApproxKl = 3;

  Distribution policy;
  float value_weight = 0;
  float entropy_weight = 0;
  float clip = 0;
  // Above 0, the error is the larger of the value's, and of the value kept this near the old one.
  float value_clip = 0;

  Columns Labels() const;

  HOGPEN_ANY_DEVICE float operator()(const LossRow& row) const { return (*this)(row, policy); }
  HOGPEN_ANY_DEVICE float operator()(const LossRow& row, const Distribution& shape) const {
    const PolicyAction action = ActionIn(row.labels, row.index);
    const float advantage = *row.label<float>(kAdvantage);
    const float log_ratio =
        shape.LogProbability(row.outputs, action) - *row.label<float>(kLogProbability);
    // A policy that lags can be far enough off for the ratio to overflow.
    const float ratio = expf(log_ratio > kLargestLogRatio ? kLargestLogRatio : log_ratio);
    const float bounded = advantage > 0 ? fminf(ratio, 1 + clip) : fmaxf(ratio, 1 - clip);
    const bool flat = (bounded != ratio && !std::isnan(ratio)) || log_ratio > kLargestLogRatio;
    const float policy_loss = -advantage * bounded;
    const float entropy =
        shape
            .Differentiate(row.outputs, action, {flat ? 0 : advantage * ratio, entropy_weight},
                           row.share, row.gradient)
            .entropy;

    const float value = row.outputs[shape.value_at()];
    const float target = *row.label<float>(kTarget);
    const float old_value = *row.label<float>(kValue);
    float error = value - target;
    float slope = error;
    if (value_clip > 0 && fabsf(value - old_value) > value_clip) {
      const float held = old_value + copysignf(value_clip, value - old_value) - target;
      if (fabsf(held) > fabsf(error)) {
        error = held;
        slope = 0;
      }
    }
    const float value_loss = 0.5F * error * error;
    row.gradient[shape.value_at()] = row.share * value_weight * slope;

    row.statistics[0] += policy_loss;
    row.statistics[1] += value_loss;
    row.statistics[2] += entropy;
    row.statistics[kApproxKl] += ratio - 1 - log_ratio;
    row.statistics[4] += fabsf(ratio - 1) > clip ? 1 : 0;
    return policy_loss - (entropy_weight * entropy) + (value_weight * value_loss);
  }

  static constexpr float kLargestLogRatio = 20;
};

}  // namespace hogpen

#endif  // HOGPEN_OBJECTIVES_CLIPPED_SURROGATE_LOSS_H_
