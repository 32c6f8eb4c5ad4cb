#include "learner/teams/resolve_teams.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "common/error.h"
#include "common/suggestion.h"
#include "envs/registry.h"
#include "envs/trained_interface.h"
#include "keys/choices.h"
#include "keys/config_reader.h"
#include "keys/config_writer.h"
#include "learner/saving/resume.h"
#include "learner/saving/run_files.h"
#include "learner/teams/team_games.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;

constexpr const char* kKey = "agents.policies";

// With the model and the algorithm that the weights have, unless the team is given others.
void StartFromRun(fs::path folder, const TeamSettings& team, Config& config) {
  if (fs::exists(FolderOfTeam(folder, team.name))) folder = FolderOfTeam(folder, team.name);
  if (!fs::exists(folder / kModelFile) || !fs::exists(folder / kConfigFile)) {
    config.Refuse("weights", fmt::format("{} has neither a {} nor a team of this name",
                                         folder.string(), kModelFile));
  }
  const Config before = AsLaunched(ReadConfigFile(folder / kConfigFile, {}));
  const std::string place = config.origins.at(kKey);
  if (!team.settings.contains("learn.algorithm"))
    ApplySetting({"learn.algorithm", *before.learn.algorithm, place}, config);
  config.weights = folder / kModelFile;
  if (team.settings.contains("model") && !team.frozen) return;
  config.model = {.file = *std::exchange(config.weights, std::nullopt)};
  config.encoders = {};
  config.origins.erase("weights");
  config.origins.erase("encoders");
  config.origins["model"] = place;
}

void CheckRun(const Config& config) {
  const std::vector<TeamSettings>& teams = config.agents.policies;
  const auto learning = std::ranges::count(teams, false, &TeamSettings::frozen);
  if (learning == 0) config.Refuse(kKey, "every team is frozen, so there is nothing to train");
  if (config.rank.count > 1) config.Refuse(kKey, "teams train on one rank; unset WORLD_SIZE");
  if (config.caller.batch) config.Refuse(kKey, "hogpen.Actors has one module, and so no teams");
  if (config.learn.self_play.enabled && learning < 2) {
    config.Refuse("learn.self_play.enabled",
                  "self-play needs two teams that learn; use learn.self_play.enabled=false");
  }
  if (const auto layout = config.actors.layout;
      layout && layout != LayoutKind::kThreads && layout != LayoutKind::kStreams) {
    config.Refuse("actors.layout",
                  "teams share their games between threads; use actors.layout=auto");
  }
}

class TeamResolver {
 public:
  TeamResolver(const Config& run, int index, const std::shared_ptr<TeamGames>& games)
      : config_(run) {
    const TeamSettings& team = run.agents.policies[index];
    config_.agents.team = team.name;
    config_.origins["agents.team"] = run.origins.at(kKey);
    config_.caller.calls |= std::exchange(config_.caller.socket, std::nullopt).has_value();
    Named([&] {
      config_ = ConfigOfTeam(config_);
      if (run.resumed_teams && !team.frozen)
        PrepareToResume(FolderOfTeam(*run.resumed_teams, team.name), config_);
      kind_ = FindEnvironment(config_);
    });
    if (!kind_.recipe) config_.Refuse(kKey, "agents.policies is for PettingZoo's environments");
    kind_.make = [weak = std::weak_ptr(games), index](const VectorSpec& spec) {
      return weak.lock()->Join(index, spec);
    };
  }

  Plan Free(const Machine& machine) const { return Resolved(config_, machine); }

  Plan With(int envs, int actors, const Machine& machine) const {
    Config config = config_;
    config.learn.total_envs = envs;
    config.kept.insert("learn.total_envs");
    config.actors.count = actors;
    return Resolved(config, machine);
  }

 private:
  template <typename Body>
  void Named(const Body& body) const {
    const std::string name = *config_.agents.team;
    try {
      body();
    } catch (const UsageError& error) {
      throw UsageError(fmt::format("{} (team {})", error.what(), name));
    }
  }

  Plan Resolved(const Config& config, const Machine& machine) const {
    std::optional<Plan> plan;
    Named([&] {
      if (config.learn.demonstrations.source)
        config.Refuse("learn.demonstrations.source", "teams cannot learn from demonstrations");
      plan = Resolve(config, machine, kind_);
      if (plan->loop->update != UpdateMode::kSync && !IsFrozen(config))
        config.Refuse("learn.update", "teams take their steps together; use learn.update=sync");
    });
    return std::move(*plan);
  }

  Config config_;
  EnvironmentKind kind_;
};

// With what is shown and stored of any run.
Config Summarising(Config config, const Config& first) {
  config.env = first.env;
  config.gym.path = first.gym.path;
  config.eval.envs = first.eval.envs;
  RememberGiven(config);
  config.device = first.device;
  config.engine = first.engine;
  config.precision = first.precision;
  config.actors = first.actors;
  config.learn.update = first.learn.update;
  config.learn.algorithm = first.learn.algorithm;
  return config;
}

}  // namespace

fs::path FolderOfTeam(const fs::path& run, const std::string& team) {
  return run / kTeamFolder / team;
}

const TeamSettings& TeamOf(const Config& config) {
  std::vector<std::string> names;
  for (const TeamSettings& team : config.agents.policies) {
    if (team.name == config.agents.team) return team;
    names.push_back(team.name);
  }
  config.Refuse("agents.team", "agents.policies has no team " + Quoted(*config.agents.team) + "; " +
                                   Suggest(*config.agents.team, names));
}

bool IsFrozen(const Config& of_team) { return TeamOf(of_team).frozen; }

Config ConfigOfTeam(Config config) {
  if (!config.agents.team) return config;
  const TeamSettings team = TeamOf(config);
  for (const auto& [key, value] : team.settings)
    ApplySetting({key, value, config.origins.at(kKey)}, config);
  const fs::path own = config.resumed_teams ? FolderOfTeam(*config.resumed_teams, team.name) : "";
  const bool has_weights = config.weights && fs::exists(config.Locate(*config.weights));
  if (team.frozen && config.resumed_teams && fs::exists(own / kModelFile) &&
      (fs::exists(own / kMetricsFile) || !has_weights)) {
    StartFromRun(own, team, config);
  } else if (has_weights && fs::is_directory(config.Locate(*config.weights))) {
    StartFromRun(config.Locate(*config.weights), team, config);
  } else if (team.frozen && !config.weights && !HasModule(config)) {
    config.Refuse(kKey, "a frozen team needs weights, such as the folder of another run");
  }
  const std::string& by = config.eval.by;
  if (const std::string whose = by.substr(0, by.find('/'));
      whose != by && std::ranges::count(config.agents.policies, whose, &TeamSettings::name) > 0) {
    config.Refuse("eval.by",
                  "each team goes by its own figures; use eval.by=" + by.substr(whose.size() + 1));
  }
  double learning = 0;
  for (TeamSettings& each : config.agents.policies) {
    each.settings.clear();
    if (!each.frozen) learning += static_cast<double>(each.agents.size());
  }
  if (std::optional<int64_t>& steps = config.stop.steps; steps && !team.frozen) {
    steps = static_cast<int64_t>(std::ceil(static_cast<double>(*steps) *
                                           static_cast<double>(team.agents.size()) / learning));
  }
  return config;
}

Plan ResolveTeams(Config config, const Machine& machine) {
  CheckRun(config);
  DefaultStop(config);
  const auto games = std::make_shared<TeamGames>();
  std::vector<TeamResolver> resolvers;
  std::vector<Plan> teams;
  // All have the same environments, and so the same actors.
  int64_t envs = 0;
  int actors = std::numeric_limits<int>::max();
  for (int index = 0; index < std::ssize(config.agents.policies); ++index) {
    teams.push_back(resolvers.emplace_back(config, index, games).Free(machine));
    if (IsFrozen(teams.back().config)) continue;
    envs = std::max(envs, teams.back().actors.envs);
    actors = std::min(actors, teams.back().actors.count);
  }
  actors = static_cast<int>(std::min<int64_t>(actors, envs));
  for (size_t i = 0; i < teams.size(); ++i) {
    const ActorPlan& own = teams[i].actors;
    if (!IsFrozen(teams[i].config) && (own.envs != envs || own.count != actors))
      teams[i] = resolvers[i].With(static_cast<int>(envs), actors, machine);
  }
  games->Seat(teams);

  Plan plan = *std::ranges::find_if(teams, [](const Plan& team) { return !IsFrozen(team.config); });
  plan.config = Summarising(std::move(config), plan.config);
  plan.notes.clear();
  for (const Plan& team : teams) {
    if (IsFrozen(team.config)) continue;
    for (const std::string& note : team.notes)
      plan.notes.push_back(*team.config.agents.team + ": " + note);
  }
  plan.teams = std::move(teams);
  plan.games = games;
  return plan;
}

}  // namespace hogpen
