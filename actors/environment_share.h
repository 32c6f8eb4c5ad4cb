// Which of a run's slots each group of each actor has. A slot is one agent of one environment.
#ifndef HOGPEN_ACTORS_ENVIRONMENT_SHARE_H_
#define HOGPEN_ACTORS_ENVIRONMENT_SHARE_H_

#include <cstdint>

#include "common/config/config.h"

namespace hogpen {

struct EnvironmentShare {
  // The actors' settings are resolved. Counts differ by one environment at most.
  EnvironmentShare(const Config& config, int actor, int group) : agents(config.agents_per_env) {
    const int64_t per_rank = int64_t{*config.actors.count} * *config.actors.groups;
    const int64_t groups = per_rank * config.rank.count;
    const int64_t total =
        config.learn.total_envs ? *config.learn.total_envs : groups * config.learn.envs;
    const auto start = [&](int64_t index) {
      return ((config.rank.index * per_rank) + index) * total / groups * agents;
    };
    const int64_t index = (int64_t{actor} * *config.actors.groups) + group;
    first = start(index);
    count = static_cast<int>(start(index + 1) - first);
    first_in_rank = first - start(0);
    in_rank = start(per_rank) - start(0);
    in_run = total * agents;
    least = static_cast<int>(total / groups) * agents;
    most = static_cast<int>((total + groups - 1) / groups) * agents;
  }

  int agents;     // In each environment.
  int64_t first;  // Among those of all ranks.
  int count;
  int64_t first_in_rank;
  int64_t in_rank;
  int64_t in_run;
  int least;  // That any group has.
  int most;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_ENVIRONMENT_SHARE_H_
