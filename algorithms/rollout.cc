#include "algorithms/rollout.h"

namespace hogpen {

Rollout::Rollout(Engine& engine, const Distribution& policy, int envs, int steps)
    : envs(envs),
      steps(steps),
      table(ColumnsFor(policy), int64_t{envs} * steps),
      observations(engine.MakeInputBuffer(
          {.rows = ObservationRows(envs, steps), .residence = Residence::kKept})) {}

Trajectories Rollout::trajectories() const {
  return {.steps = steps,
          .envs = envs,
          .rewards = &at(kReward, 0),
          .endings = &ending(0),
          .values = &at(kValue, 0),
          .next_values = &at(kNextValue, 0),
          .targets = &at(kTarget, 0),
          .advantages = &at(kAdvantage, 0)};
}

}  // namespace hogpen
