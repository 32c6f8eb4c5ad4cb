// The loss of advantage actor-critic (Mnih et al., 2016):
//   -advantage * log-probability - entropy_weight * entropy + value_weight * smooth-L1(value,
//   target)
#ifndef HOGPEN_OBJECTIVES_POLICY_GRADIENT_LOSS_H_
#define HOGPEN_OBJECTIVES_POLICY_GRADIENT_LOSS_H_

#include <array>
#include <cstdint>

#include "objectives/distribution.h"
#include "objectives/loss.h"

namespace hogpen {

struct PolicyGradientLoss {
  enum Label : uint8_t { kChoices, kSample, kMask, kTarget, kAdvantage };
  static constexpr const char* kName = "PolicyGradientLoss";
  static constexpr std::array kStatistics = {"policy_loss", "value_loss", "entropy"};

  Distribution policy;
  float value_weight = 0;
  float entropy_weight = 0;
  float threshold = 1;

  Columns Labels() const;

  HOGPEN_ANY_DEVICE float operator()(const LossRow& row) const { return (*this)(row, policy); }
  HOGPEN_ANY_DEVICE float operator()(const LossRow& row, const Distribution& shape) const {
    float slope = 0;
    const float value_loss =
        SmoothL1(row.outputs[shape.value_at()] - *row.label<float>(kTarget), threshold, slope);
    row.gradient[shape.value_at()] = row.share * value_weight * slope;

    const float advantage = *row.label<float>(kAdvantage);
    const PolicyTerms terms =
        shape.Differentiate(row.outputs, ActionIn(row.labels, row.index),
                            {advantage, entropy_weight}, row.share, row.gradient);
    const float policy_loss = -(advantage * terms.log_probability);
    row.statistics[0] += policy_loss;
    row.statistics[1] += value_loss;
    row.statistics[2] += terms.entropy;
    return (value_weight * value_loss) + (policy_loss - (entropy_weight * terms.entropy));
  }
};

}  // namespace hogpen

#endif  // HOGPEN_OBJECTIVES_POLICY_GRADIENT_LOSS_H_
