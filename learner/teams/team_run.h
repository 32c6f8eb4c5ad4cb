// Carries out a plan with teams: a learner for each on a thread of its own, and their sum in the
// run's folder.
#ifndef HOGPEN_LEARNER_TEAMS_TEAM_RUN_H_
#define HOGPEN_LEARNER_TEAMS_TEAM_RUN_H_

#include <filesystem>

#include "learner/learner.h"

namespace hogpen {

// As Run.
RunResult RunTeams(const Plan& plan, const std::filesystem::path& folder, RunObserver& observer,
                   const RunOptions& options);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_TEAMS_TEAM_RUN_H_
