// The table of a rollout, which has step t of environment n in row t * envs + n.
#ifndef HOGPEN_OBJECTIVES_ROLLOUT_COLUMNS_H_
#define HOGPEN_OBJECTIVES_ROLLOUT_COLUMNS_H_

#include <cstdint>

#include "objectives/objective.h"

namespace hogpen {

struct RolloutColumns {
  // The first three are ActionColumns, and Trajectories explains the rest.
  enum Field : uint8_t {
    kChoices,
    kSample,
    kMask,
    kReward,
    kEnding,
    kValue,
    kNextValue,
    kLogProbability,
    kWeight,
    kTarget,
    kAdvantage
  };

  static Columns ColumnsFor(const Distribution& policy) {
    Columns columns = ActionColumns(policy);
    columns.insert(columns.end(), {{"reward"},
                                   {"ending", ColumnType::kUint8},
                                   {"value"},
                                   {"next_value"},
                                   {"log_probability"},
                                   {"weight"},
                                   {"target"},
                                   {"advantage"}});
    return columns;
  }
  // A block of `envs` rows for each step, one for the state after the last, and one for the last
  // observations of episodes.
  static int64_t ObservationRows(int envs, int steps) { return int64_t{envs} * (steps + 2); }
};

}  // namespace hogpen

#endif  // HOGPEN_OBJECTIVES_ROLLOUT_COLUMNS_H_
