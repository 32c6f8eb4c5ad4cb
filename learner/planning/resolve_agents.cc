#include "learner/planning/resolve_agents.h"

#include <fmt/format.h>

#include <algorithm>

#include "algorithms/registry.h"
#include "common/config/config_names.h"
#include "common/config/pickled_env.h"

namespace hogpen {
namespace {

void RequireOwnCritic(Config& config) {
  LearnSettings& learn = config.learn;
  const std::string subject = "some of the observation is for a critic alone, ";
  if (AlgorithmOf(learn).actions == Algorithm::kOneChoice) {
    config.Refuse("learn.algorithm",
                  subject + "which " + *learn.algorithm +
                      " lacks; use learn.algorithm=ppo, or leave those keys out with gym.omit in "
                      "place of gym.critic_only");
  }
  // Those critics are networks of their own in any case.
  if (AlgorithmOf(learn).replays) return;
  if (learn.value_network == ValueNetwork::kShared) {
    config.Refuse("learn.value_network",
                  subject + "not for the policy's layers; use learn.value_network=auto");
  }
  learn.value_network = ValueNetwork::kSeparate;
}

void CheckSelfPlay(const Config& config) {
  if (config.agents_per_env != 2) {
    config.Refuse("learn.self_play.enabled",
                  fmt::format("self-play is for games of two agents, but {} has {}; use "
                              "agents.policies for teams, or learn.self_play.enabled=false",
                              TitleOf(config.env), config.agents_per_env));
  }
}

}  // namespace

void ResolveAgents(Config& config, const EnvironmentKind& environment,
                   std::vector<std::string>& notes) {
  config.agents_per_env = environment.agents();
  // A past opponent's steps take no rows either.
  config.sits_out = environment.sits_out || config.learn.self_play.enabled;
  config.simulates_on_gpu = environment.gpu.has_value();
  config.steps_natively = environment.native != nullptr;
  if (std::ranges::any_of(environment.observations.leaves(), &Leaf::critic_only))
    RequireOwnCritic(config);
  if (config.agents.team) return;
  if (config.learn.self_play.enabled) {
    CheckSelfPlay(config);
  } else if (environment.agents() == 2 && environment.takes_turns) {
    notes.emplace_back(
        "if these two agents play against each other, their mean return says nothing; "
        "learn.self_play.enabled=true reports win rates");
  }
}

}  // namespace hogpen
