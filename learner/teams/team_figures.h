// The figures of a whole run, from those of its teams. A return is a mean over all their agents.
#ifndef HOGPEN_LEARNER_TEAMS_TEAM_FIGURES_H_
#define HOGPEN_LEARNER_TEAMS_TEAM_FIGURES_H_

#include <string>
#include <vector>

#include "learner/progress.h"

namespace hogpen {

template <typename Figures>
struct OfTeam {
  std::string name;
  int agents = 1;
  Figures figures;
};

// Without the algorithms' statistics, which mean something only for one team.
Sample Combined(const std::vector<OfTeam<Sample>>& teams);
// Each team's return is its figure TEAM/return.
Evaluation Combined(const std::vector<OfTeam<Evaluation>>& teams);
// Of the same games.
Games Combined(const std::vector<OfTeam<Games>>& teams);
// Without a history. It ended as the worst of them did.
RunResult Combined(const std::vector<OfTeam<RunResult>>& teams);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_TEAMS_TEAM_FIGURES_H_
