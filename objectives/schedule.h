// How the learning rate changes as a run goes on. `step` counts the steps of all actors.
#ifndef HOGPEN_OBJECTIVES_SCHEDULE_H_
#define HOGPEN_OBJECTIVES_SCHEDULE_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "common/any_device.h"
#include "common/config/model_settings.h"

namespace hogpen {

// Linearly, and then it stays.
inline double Ramp(double from, double to, double length, int64_t step) {
  return std::lerp(from, to, std::min(1.0, static_cast<double>(step) / length));
}

struct Schedule {
  // What is left of whatever decays to zero.
  double Left(int64_t step) const {
    if (kind != ScheduleKind::kLinear && kind != ScheduleKind::kCosine) return 1;
    const double left = Ramp(1, 0, static_cast<double>(decay_steps), step);
    return kind == ScheduleKind::kLinear ? left : (1 - std::cos(std::numbers::pi * left)) / 2;
  }

  // Before KlRule::Adapt.
  float RateAt(int64_t step) const {
    const double risen = warmup_steps > 0 ? Ramp(0, 1, static_cast<double>(warmup_steps), step) : 1;
    return static_cast<float>(learning_rate * risen * Left(step));
  }

  ScheduleKind kind = ScheduleKind::kConstant;
  double learning_rate = 0;
  int64_t warmup_steps = 0;
  int64_t decay_steps = 1;
};

// What follows from an epoch's mean KL divergence from the policy that acted.
struct KlRule {
  HOGPEN_ANY_DEVICE bool Stops(float kl) const { return kl > limit; }

  // The next factor of the learning rate, as in Rudin et al. (2022).
  HOGPEN_ANY_DEVICE float Adapt(float factor, float kl) const {
    constexpr float kChange = 1.5F;
    if (desired == 0) return factor;
    if (kl > 2 * desired) return fmaxf(factor / kChange, least_factor);
    return kl > 0 && kl < desired / 2 ? fminf(factor * kChange, most_factor) : factor;
  }

  int statistic = 0;       // Which of the loss's it is.
  float limit = INFINITY;  // Above it, the batch's other epochs are skipped.
  float desired = 0;       // 0 unless the learning rate adapts.
  float least_factor = 1;
  float most_factor = 1;
};

}  // namespace hogpen

#endif  // HOGPEN_OBJECTIVES_SCHEDULE_H_
