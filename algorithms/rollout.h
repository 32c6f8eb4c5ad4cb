// A stretch of experience from several environments.
#ifndef HOGPEN_ALGORITHMS_ROLLOUT_H_
#define HOGPEN_ALGORITHMS_ROLLOUT_H_

#include <cmath>
#include <cstdint>
#include <memory>

#include "common/spaces/table.h"
#include "engines/engine.h"
#include "objectives/distribution.h"
#include "objectives/returns.h"
#include "objectives/rollout_columns.h"

namespace hogpen {

struct Rollout : RolloutColumns {
  Rollout(Engine& engine, const Distribution& policy, int envs, int steps);

  int64_t size() const { return table.rows(); }
  Rows Block(int block) const { return {observations.get(), int64_t{block} * envs, envs}; }
  float& at(Field field, int64_t row) const { return *table.row<float>(field, row); }
  Ending& ending(int64_t row) const { return *table.row<Ending>(kEnding, row); }
  bool pending(int64_t row) const { return ending(row) == Ending::kPending; }
  PolicyAction action(int64_t row) const {
    return {table.row<int32_t>(kChoices, row), table.row<float>(kSample, row),
            table.row<uint8_t>(kMask, row)};
  }
  Trajectories trajectories() const;

  int envs;
  int steps;
  // Both have step t of environment n in row t * envs + n. Observations are as the model saw them.
  Table table;
  std::unique_ptr<InputBuffer> observations;

  int64_t run_step = 0;  // The steps of all actors when it began, for schedules.
  int64_t acted_at = 0;  // SharedModel::updates() then.
  // With learn.normalize.rewards: the limit on a reward's magnitude, what rewards are multiplied
  // by, and the largest magnitude that a discounted return has had, in those units.
  float reward_limit = INFINITY;
  float reward_scale = 1;
  float largest_return = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_ROLLOUT_H_
