#include "cli/population_console.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "cli/table.h"
#include "cli/terminal.h"
#include "sweep/report/wording.h"

namespace hogpen {

void AnnouncePopulation(const SearchPlan& plan) {
  WriteRow("search", fmt::format("{} with {}: a population of {}, in {} rounds\n",
                                 plan.EmptyResults().env, *plan.resolved().learn.algorithm,
                                 *plan.settings().population, plan.settings().rounds));
}

void ShowRound(const SearchPlan& plan, const std::vector<PopulationRound>& rounds) {
  const PopulationRound& round = rounds.back();
  const std::vector<int> ranking = round.Ranking();
  const auto return_at = [&](size_t place) {
    const std::optional<double> found = round.members[ranking[place]].mean_return;
    return found ? Figure(*found) : "none";
  };
  Write(fmt::format("[{}/{}]  {} steps: best return {}, median {}\n", rounds.size(),
                    plan.settings().rounds, round.steps, return_at(0),
                    return_at((ranking.size() - 1) / 2)));
  for (const int member : ranking) {
    if (const std::string& error = round.members[member].error; !error.empty())
      Write(fmt::format("  member {} failed: {}\n", member, error));
  }
}

void SummarisePopulation(const PopulationOutcome& outcome, const std::filesystem::path& folder) {
  if (outcome.signal != 0) {
    WriteRow("status", Paint(WantsColour(stdout), kYellow, "interrupted") +
                           "; to go on, repeat the command with --out " + folder.string());
    return;
  }
  std::vector<Cells> rows;
  int index = outcome.rounds.back().Ranking()[0];
  for (const PopulationRound& round : std::views::reverse(outcome.rounds)) {
    const PopulationRound::Member& member = round.members[index];
    Cells& row = rows.emplace_back(
        Cells{{"until step", std::to_string(round.steps)}, {"member", std::to_string(index)}});
    for (const auto& [key, value] : member.settings) row.emplace_back(key, value);
    row.emplace_back("return", member.mean_return ? Figure(*member.mean_return) : "");
    index = member.parent;
  }
  std::ranges::reverse(rows);
  Write("\nThe best member was trained with these settings:\n\n" + Table(rows, 0) + "\n");
  WriteRow("best", (folder / kBestMemberFolder).string());
}

}  // namespace hogpen
