// The table of a rollout. Row t * envs + n has the t-th action of slot n, and what came of it.
#ifndef HOGPEN_OBJECTIVES_ROLLOUT_COLUMNS_H_
#define HOGPEN_OBJECTIVES_ROLLOUT_COLUMNS_H_

#include <cstdint>

namespace hogpen {

struct RolloutColumns {
  // The first three are Distribution::ActionColumns, and Trajectories explains the rest. Any others
  // that a program's `act` writes follow.
  enum Field : uint8_t {
    kChoices,
    kSample,
    kMask,
    kReward,
    kEnding,
    kValue,
    kNextValue,
    kWeight,
    kTarget,
    kAdvantage
  };

  // A block of `envs` rows for each step, and one for the state after the last.
  static constexpr int64_t TableRows(int envs, int steps) { return int64_t{envs} * (steps + 1); }
  // Observations have another block, for the last ones of episodes that were truncated.
  static constexpr int64_t ObservationRows(int envs, int steps) {
    return int64_t{envs} * (steps + 2);
  }
};

// The labels of a batch that is drawn from a replay.
struct ReplayColumns {
  // The discounted sum of the rewards, the discount of the next observation's value, the importance
  // weight, the action if it is a choice, the masks at both observations, and Program::noise.
  enum Field : uint8_t { kReward, kDiscount, kWeight, kChoices, kMask, kNextMask, kNoise };
};

}  // namespace hogpen

#endif  // HOGPEN_OBJECTIVES_ROLLOUT_COLUMNS_H_
