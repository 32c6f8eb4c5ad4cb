// The value of agents.policies: teams by name, each with its agents and some keys of its own.
#ifndef HOGPEN_KEYS_TEAM_KEYS_H_
#define HOGPEN_KEYS_TEAM_KEYS_H_

#include <string>
#include <vector>

#include "keys/config_types.h"

namespace hogpen {

ValueType<std::vector<TeamSettings>> Teams();

// For an override of "agents.policies.TEAM.KEY", of which `path` is "TEAM.KEY".
void SetTeamKey(const std::string& path, const YamlValue& value, std::vector<TeamSettings>& teams);

}  // namespace hogpen

#endif  // HOGPEN_KEYS_TEAM_KEYS_H_
