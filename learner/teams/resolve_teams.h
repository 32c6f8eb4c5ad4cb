// Plans a run with agents.policies. Each team is a run of its own, in a folder of its own, and all
// of them step the same games.
#ifndef HOGPEN_LEARNER_TEAMS_RESOLVE_TEAMS_H_
#define HOGPEN_LEARNER_TEAMS_RESOLVE_TEAMS_H_

#include <filesystem>
#include <string>

#include "learner/planning/resolve.h"

namespace hogpen {

std::filesystem::path FolderOfTeam(const std::filesystem::path& run, const std::string& team);

// The one that agents.team names. Throws UsageError if there is no such team.
const TeamSettings& TeamOf(const Config& config);
// Whether the plan of a team leaves its weights as they are.
bool IsFrozen(const Config& of_team);

// The configuration of the team that agents.team names, with its own keys and its share of
// stop.steps. Without that key it is `config` itself.
Config ConfigOfTeam(Config config);

// As Resolve.
Plan ResolveTeams(Config config, const Machine& machine);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_TEAMS_RESOLVE_TEAMS_H_
