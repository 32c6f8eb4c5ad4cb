#include "learner/planning/resolve_agents.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/config/config_names.h"
#include "common/config/pickled_env.h"

namespace hogpen {
namespace {

bool HasCritic(const LearnSettings& learn) {
  return learn.algorithm == AlgorithmKind::kPpo || learn.algorithm == AlgorithmKind::kActorCritic;
}

void RequireOwnCritic(Config& config) {
  LearnSettings& learn = config.learn;
  const std::string subject = "the state is for a value network alone, ";
  if (!HasCritic(learn)) {
    config.Refuse("learn.algorithm", subject + "which " + NameOf(*learn.algorithm) +
                                         " lacks; use learn.algorithm=ppo");
  }
  if (config.model && !config.model->file.empty()) {
    config.Refuse(
        "model",
        subject + "but a module would show it to the policy too; give the model as layers");
  }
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
                              "learn.self_play.enabled=false, and they share the current policy",
                              TitleOf(config.env), config.agents_per_env));
  }
  if (!HasCritic(config.learn)) {
    config.Refuse("learn.algorithm", "self-play needs ppo or actor_critic, and not " +
                                         NameOf(*config.learn.algorithm) +
                                         "; use learn.algorithm=ppo");
  }
  if (config.learn.target_every) {
    config.Refuse("learn.target_every",
                  "self-play has no target network; use learn.target_every=none");
  }
}

}  // namespace

void ResolveAgents(Config& config, const EnvironmentKind& environment,
                   std::vector<std::string>& notes) {
  config.agents_per_env = environment.agents();
  config.sits_out = environment.sits_out;
  if (std::ranges::any_of(environment.observations.leaves(), &Leaf::critic_only))
    RequireOwnCritic(config);
  if (config.learn.self_play.enabled) {
    CheckSelfPlay(config);
  } else if (environment.agents() == 2 && environment.takes_turns) {
    notes.emplace_back(
        "if these two agents play against each other, their mean return says nothing; "
        "learn.self_play.enabled=true reports win rates");
  }
}

void CheckRecurrence(const Config& config, const EnvironmentKind& environment) {
  if (!environment.takes_turns && !config.learn.self_play.enabled) return;
  config.Refuse(
      "model", fmt::format("a recurrent model cannot be trained {}; use one without state, and put "
                           "what it must remember into the observation",
                           environment.takes_turns
                               ? "on agents that take turns, or are paid after they leave"
                               : "by self-play"));
}

}  // namespace hogpen
