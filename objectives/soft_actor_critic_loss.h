// The sum of the three losses of SAC (Haarnoja et al., 2018): the critics', the policy's and the
// temperature's. The graph that gives the outputs keeps each from the others' weights.
#ifndef HOGPEN_OBJECTIVES_SOFT_ACTOR_CRITIC_LOSS_H_
#define HOGPEN_OBJECTIVES_SOFT_ACTOR_CRITIC_LOSS_H_

#include <array>
#include <cmath>
#include <cstdint>

#include "objectives/loss.h"

namespace hogpen {

struct SoftActorCriticLoss {
  // The last two are the log-densities of the standard normal noise of each draw.
  enum Label : uint8_t { kReward, kDiscount, kWeight, kNoise, kNextNoise };
  // Each of the first three is a pair: of the action that was taken, of a new draw, and the target
  // networks' of a draw at the next state. Those two draws follow, each as its values before tanh
  // and their log standard deviations.
  enum Output : uint8_t { kTaken = 0, kDrawn = 2, kNext = 4, kLogTemperature = 6, kDraws = 7 };
  static constexpr const char* kName = "SoftActorCriticLoss";
  static constexpr std::array kStatistics = {"value_loss", "action_value", "policy_loss", "entropy",
                                             "temperature"};

  int32_t size = 1;  // Of an action.
  float target_entropy = -1;
  bool learns_temperature = true;

  Columns Labels() const;

  HOGPEN_ANY_DEVICE float LogProbability(const float* draw, float noise) const {
    constexpr float kLogTwo = 0.693147181F;
    for (int i = 0; i < size; ++i) {
      // The logarithm of tanh's slope, in a form that holds where that rounds to zero.
      const float far = fabsf(draw[i]);
      noise -= draw[size + i] + (2 * (kLogTwo - far - logf(1 + expf(-2 * far))));
    }
    return noise;
  }

  HOGPEN_ANY_DEVICE float Target(const LossRow& row) const {
    const float* const outputs = row.outputs;
    const float bonus =
        -expf(outputs[kLogTemperature]) *
        LogProbability(outputs + kDraws + (2 * size), *row.label<float>(kNextNoise));
    return *row.label<float>(kReward) +
           (*row.label<float>(kDiscount) * (fminf(outputs[kNext], outputs[kNext + 1]) + bonus));
  }

  // The critics' mean distance from their target.
  HOGPEN_ANY_DEVICE float Error(const LossRow& row) const {
    const float target = Target(row);
    return (fabsf(row.outputs[kTaken] - target) + fabsf(row.outputs[kTaken + 1] - target)) / 2;
  }

  HOGPEN_ANY_DEVICE float operator()(const LossRow& row) const {
    const float* const outputs = row.outputs;
    for (int i = 0; i < row.columns; ++i) row.gradient[i] = 0;
    const float target = Target(row);
    const float weight = *row.label<float>(kWeight);
    float value_loss = 0;
    for (int i = kTaken; i < kTaken + 2; ++i) {
      const float error = outputs[i] - target;
      value_loss += weight * error * error / 2;
      row.gradient[i] = row.share * weight * error;
    }

    const float temperature = expf(outputs[kLogTemperature]);
    const float entropy = -LogProbability(outputs + kDraws, *row.label<float>(kNoise));
    const int lower = outputs[kDrawn + 1] < outputs[kDrawn] ? kDrawn + 1 : kDrawn;
    const float policy_loss = -outputs[lower] - (temperature * entropy);
    row.gradient[lower] = -row.share;
    for (int i = kDraws; i < kDraws + size; ++i) {
      row.gradient[i] = row.share * temperature * 2 * tanhf(outputs[i]);
      row.gradient[size + i] = -row.share * temperature;
    }

    const float surplus = learns_temperature ? entropy - target_entropy : 0;
    row.gradient[kLogTemperature] = row.share * surplus;
    row.statistics[0] += value_loss;
    row.statistics[1] += (outputs[kTaken] + outputs[kTaken + 1]) / 2;
    row.statistics[2] += policy_loss;
    row.statistics[3] += entropy;
    row.statistics[4] += temperature;
    return value_loss + policy_loss + (outputs[kLogTemperature] * surplus);
  }
};

}  // namespace hogpen

#endif  // HOGPEN_OBJECTIVES_SOFT_ACTOR_CRITIC_LOSS_H_
