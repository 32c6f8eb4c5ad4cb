#include "actors/actor_plan.h"

#include <cstdint>

namespace hogpen {

ActorPlan::ActorPlan(const Config& config)
    : seed(config.seed),
      rank(config.rank),
      stop_steps(config.stop.steps),
      on_gpu(config.device.value().gpu),
      layout(config.actors.layout.value()),
      count(config.actors.count.value()),
      groups(config.actors.groups.value()),
      streams(config.actors.streams.value()),
      pin(config.actors.pin == true),
      envs(config.learn.total_envs ? *config.learn.total_envs
                                   : int64_t{count} * groups * rank.count * config.learn.envs),
      agents(config.agents_per_env),
      in_team(config.agents.team) {}

EnvironmentShare::EnvironmentShare(const ActorPlan& plan, int actor, int group)
    : agents(plan.agents) {
  const int64_t per_rank = int64_t{plan.count} * plan.groups;
  const int64_t groups = per_rank * plan.rank.count;
  const auto start = [&](int64_t index) {
    return ((plan.rank.index * per_rank) + index) * plan.envs / groups * agents;
  };
  const int64_t index = (int64_t{actor} * plan.groups) + group;
  first = start(index);
  count = static_cast<int>(start(index + 1) - first);
  first_in_rank = first - start(0);
  in_rank = start(per_rank) - start(0);
  in_run = plan.envs * agents;
  least = static_cast<int>(plan.envs / groups) * agents;
  most = static_cast<int>((plan.envs + groups - 1) / groups) * agents;
}

}  // namespace hogpen
