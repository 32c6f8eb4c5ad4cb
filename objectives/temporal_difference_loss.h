// The loss of DQN (Mnih et al., 2015), with double Q-learning (van Hasselt et al., 2016). It is
// half the squared error: the paper's clipped error settles below the mean of a rare large reward.
//
// A row of outputs has the values of a state's actions, and the target network's of the state that
// followed. If it is doubled, the online network's of that one come last.
#ifndef HOGPEN_OBJECTIVES_TEMPORAL_DIFFERENCE_LOSS_H_
#define HOGPEN_OBJECTIVES_TEMPORAL_DIFFERENCE_LOSS_H_

#include <array>
#include <cstdint>

#include "objectives/categorical.h"
#include "objectives/loss.h"

namespace hogpen {

struct TemporalDifferenceLoss {
  enum Label : uint8_t { kReward, kDiscount, kWeight, kChoice, kNextMask };
  static constexpr const char* kName = "TemporalDifferenceLoss";
  static constexpr std::array kStatistics = {"value_loss", "action_value"};

  int32_t actions = 1;
  bool masked = false;
  bool doubled = false;

  Columns Labels() const;

  // The chosen action's value, less its target.
  HOGPEN_ANY_DEVICE float Error(const LossRow& row) const {
    const float* const later = row.outputs + actions;
    const Categorical chooser{doubled ? later + actions : later,
                              masked ? row.label<uint8_t>(kNextMask) : nullptr, actions};
    const float discount = *row.label<float>(kDiscount);
    // A module may rule actions out with minus infinity.
    const float future = discount > 0 ? discount * later[chooser.Mode()] : 0;
    return row.outputs[*row.label<int32_t>(kChoice)] - (*row.label<float>(kReward) + future);
  }

  HOGPEN_ANY_DEVICE float operator()(const LossRow& row) const {
    const int choice = *row.label<int32_t>(kChoice);
    const float weight = *row.label<float>(kWeight);
    const float error = Error(row);
    const float loss = weight * error * error / 2;
    for (int i = 0; i < row.columns; ++i)
      row.gradient[i] = i == choice ? row.share * weight * error : 0;
    row.statistics[0] += loss;
    row.statistics[1] += row.outputs[choice];
    return loss;
  }
};

}  // namespace hogpen

#endif  // HOGPEN_OBJECTIVES_TEMPORAL_DIFFERENCE_LOSS_H_
