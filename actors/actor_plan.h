// A run's actors as they were resolved, and which of its slots each has.
#ifndef HOGPEN_ACTORS_ACTOR_PLAN_H_
#define HOGPEN_ACTORS_ACTOR_PLAN_H_

#include <cstdint>
#include <optional>

#include "common/config/config.h"

namespace hogpen {

struct ActorPlan {
  // `config` has its device and its actors resolved.
  explicit ActorPlan(const Config& config);

  uint64_t seed;
  Rank rank;
  std::optional<int64_t> stop_steps;  // Empty if something else ends the run.
  bool on_gpu;
  LayoutKind layout;
  int count;
  int groups;
  int streams;
  bool pin;
  int64_t envs;  // Of all ranks.
  int agents;    // In each environment.
  // A team's actors step the same games as other teams', so they never take part of an iteration.
  bool in_team;
};

// Of one group of an actor. A slot is one agent of one environment. Counts differ by one
// environment at most.
struct EnvironmentShare {
  explicit EnvironmentShare(const ActorPlan& plan, int actor = 0, int group = 0);

  int agents;
  int64_t first;  // Among those of all ranks.
  int count;
  int64_t first_in_rank;
  int64_t in_rank;
  int64_t in_run;
  int least;  // That any group has.
  int most;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_ACTOR_PLAN_H_
