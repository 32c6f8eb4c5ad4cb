// What `hogpen search` prints for a population.
#ifndef HOGPEN_CLI_POPULATION_CONSOLE_H_
#define HOGPEN_CLI_POPULATION_CONSOLE_H_

#include <filesystem>
#include <vector>

#include "sweep/search/population.h"

namespace hogpen {

void AnnouncePopulation(const SearchPlan& plan);
// The last of the rounds.
void ShowRound(const SearchPlan& plan, const std::vector<PopulationRound>& rounds);
void SummarisePopulation(const PopulationOutcome& outcome, const std::filesystem::path& folder);

}  // namespace hogpen

#endif  // HOGPEN_CLI_POPULATION_CONSOLE_H_
