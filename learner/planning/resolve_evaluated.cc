#include "learner/planning/resolve_evaluated.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "common/error.h"
#include "envs/registry.h"
#include "keys/config_reader.h"
#include "keys/config_writer.h"
#include "learner/planning/match_space.h"

namespace hogpen {
namespace {

// As the model takes the `trained` one.
Space Matched(const Space& trained, const Space& own, const Config& config, const char* what) {
  const auto tree = MatchSpace(nlohmann::json::parse(trained.json()),
                               nlohmann::json::parse(own.json()), config, what);
  return {tree.dump(), own};
}

}  // namespace

void UseEnvironment(const EvalEnvironment& environment, Config& config) {
  const std::string place =
      config.origins.contains("eval.envs") ? config.origins.at("eval.envs") : config.source;
  // Arguments are those of one class.
  if (environment.settings.contains("env")) {
    config.gym.kwargs = GymSettings().kwargs;
    config.header = {};
    config.plugin = {};
  }
  for (const auto& [key, value] : environment.settings) ApplySetting({key, value, place}, config);
  config.eval.envs.clear();
}

std::vector<EvaluatedEnvironment> ResolveEvaluated(Config& config, const EnvironmentKind& trained,
                                                   std::vector<std::string>& notes) {
  if (config.eval.envs.empty()) return {{"", config, trained}};
  std::vector<EvaluatedEnvironment> all;
  for (EvalEnvironment& each : config.eval.envs) {
    Config own = config;
    own.caller = {};
    own.learn.demonstrations = {};
    own.learn.replay.hindsight = Hindsight::kNone;
    own.learn.env_device = EnvironmentDevice::kCpu;
    own.observed_as = trained.observations.json();
    UseEnvironment(each, own);
    EnvironmentKind kind = FindEnvironment(own);
    try {
      if (kind.has_masks != trained.has_masks || kind.agents() != trained.agents())
        throw UsageError("was trained with other agents, or another use of masks");
      kind.observations = Matched(trained.observations, kind.observations, own, "observation");
      kind.actions = Matched(trained.actions, kind.actions, own, "action");
    } catch (const UsageError& error) {
      config.Refuse("eval.envs",
                    fmt::format("the model cannot play {}: it {}", each.name, error.what()));
    }
    own.steps_natively = kind.native != nullptr;
    if (each.settings.contains("env")) each.settings["env"] = ValueOf(own, "env");
    all.push_back({each.name, std::move(own), std::move(kind)});
  }
  notes.push_back("eval: its return is that of " + all[0].name);
  return all;
}

}  // namespace hogpen
