// The smooth-L1 loss between the chosen action's output and a target.
#ifndef HOGPEN_OBJECTIVES_ACTION_VALUE_LOSS_H_
#define HOGPEN_OBJECTIVES_ACTION_VALUE_LOSS_H_

#include <array>
#include <cstdint>

#include "objectives/distribution.h"
#include "objectives/loss.h"

namespace hogpen {

struct ActionValueLoss {
  enum Label : uint8_t { kChoice, kTarget };
  // As a choice: the largest output, or the first of equals.
  static constexpr int32_t kLargest = -1;
  static constexpr const char* kName = "ActionValueLoss";
  static constexpr std::array kStatistics = {"value_loss", "action_value"};

  float threshold = 1;

  Columns Labels() const;

  HOGPEN_ANY_DEVICE float operator()(const LossRow& row, const Distribution& /*shape*/) const {
    return (*this)(row);
  }
  HOGPEN_ANY_DEVICE float operator()(const LossRow& row) const {
    int choice = *row.label<int32_t>(kChoice);
    if (choice < 0) choice = Categorical{row.outputs, nullptr, row.columns}.Mode();
    const float value = choice < row.columns ? row.outputs[choice] : NAN;
    float slope = 0;
    const float loss = SmoothL1(value - *row.label<float>(kTarget), threshold, slope);
    for (int i = 0; i < row.columns; ++i) row.gradient[i] = i == choice ? row.share * slope : 0;
    row.statistics[0] += loss;
    row.statistics[1] += value;
    return loss;
  }
};

}  // namespace hogpen

#endif  // HOGPEN_OBJECTIVES_ACTION_VALUE_LOSS_H_
