#include "keys/team_keys.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <string_view>

#include "common/suggestion.h"
#include "keys/key_lookup.h"
#include "keys/section_reader.h"

namespace hogpen {
namespace {

// Teams play the same games, so whatever says which games those are is the whole run's.
bool IsOwn(const std::string& path) {
  constexpr auto kOwn = std::to_array<std::string_view>(
      {"model", "encoders", "weights", "learn.", "agents.identity", "agents.state",
       "gym.critic_only", "gym.scale", "gym.channels_last", "device", "engine", "precision",
       "eval.by", "stop.mean_return"});
  constexpr auto kShared = std::to_array<std::string_view>(
      {"learn.envs", "learn.total_envs", "learn.update", "learn.self_play."});
  const auto starts = [&](std::string_view start) { return path.starts_with(start); };
  return std::ranges::any_of(kOwn, starts) && std::ranges::none_of(kShared, starts);
}

void ReadTeamKey(const std::string& path, const YamlValue& value, TeamSettings& team) {
  if (path == "frozen") {
    team.frozen = Flag().read(value);
  } else if (path == "agents" && !value.IsMap()) {
    team.agents = Texts("agent").read(value);
  } else if (const Key* key = FindKey(path)) {
    if (!IsOwn(path)) value.Refuse(path + " is the same for all teams; set it for the whole run");
    team.settings[path] = ReadSetting(*key, value).value;
  } else if (const std::string section = path.empty() ? "" : path + ".";
             !value.IsMap() || NamesUnder(section).empty()) {
    RefuseUnknown(value, path);
  } else {
    for (const auto& [name, inner] : value.Entries()) ReadTeamKey(section + name, inner, team);
  }
}

std::vector<TeamSettings> ReadTeams(const YamlValue& map) {
  std::vector<TeamSettings> teams;
  if (map.IsNull()) return teams;
  if (!map.IsMap()) map.Expected("a map of teams to their agents, such as {prey: [prey_0]}");
  for (const auto& [name, value] : map.Entries(/*keep_case=*/true)) {
    const auto plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
    if (name.empty() || !std::ranges::all_of(name, plain))
      value.Refuse("a team's name is that of a folder, so use only letters, digits, _ and -");
    teams.push_back({name});
    ReadTeamKey(value.IsMap() ? "" : "agents", value, teams.back());
    if (teams.back().agents.empty())
      value.Refuse("the team " + Quoted(name) + " has no agents; list them under \"agents\"");
  }
  return teams;
}

std::string WriteTeams(const std::vector<TeamSettings>& teams) {
  std::vector<std::string> entries;
  for (const auto& [name, agents, frozen, settings] : teams) {
    std::vector<std::string> keys = {"agents: " + Texts("agent").write(agents)};
    if (frozen) keys.emplace_back("frozen: true");
    for (const std::string& own : InlineSettings(settings)) keys.push_back(own);
    entries.push_back(fmt::format("{:?}: {{{}}}", name, fmt::join(keys, ", ")));
  }
  return fmt::format("{{{}}}", fmt::join(entries, ", "));
}

}  // namespace

ValueType<std::vector<TeamSettings>> Teams() {
  return {
      "a map of teams to their agents", ReadTeams, WriteTeams,
      R"({"type": ["object", "null"], "additionalProperties": {"type": ["object", "array", "string"]}})"};
}

void SetTeamKey(const std::string& path, const YamlValue& value, std::vector<TeamSettings>& teams) {
  const size_t dot = path.find('.');
  const auto team = std::ranges::find(teams, path.substr(0, dot), &TeamSettings::name);
  if (team == teams.end())
    value.Refuse("agents.policies has no team " + Quoted(path.substr(0, dot)));
  const char* const whole = value.IsMap() ? "" : "agents";
  ReadTeamKey(dot == std::string::npos ? whole : LowerCase(path.substr(dot + 1)), value, *team);
}

}  // namespace hogpen
