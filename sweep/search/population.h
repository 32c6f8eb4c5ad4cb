// Population-based training (Jaderberg et al., 2017): runs train side by side, and after each round
// the worst take over the weights of the best, with slightly changed settings. docs/search.md gives
// the method and the format of population.json.
#ifndef HOGPEN_SWEEP_SEARCH_POPULATION_H_
#define HOGPEN_SWEEP_SEARCH_POPULATION_H_

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sweep/search/search_plan.h"

namespace hogpen {

inline constexpr const char* kPopulationFile = "population.json";
inline constexpr const char* kBestMemberFolder = "best";

struct PopulationRound {
  struct Member {
    int parent = 0;  // The member of the round before whose weights it started from.
    std::map<std::string, double> drawn;  // These two are as in a Trial.
    std::map<std::string, std::string> settings;
    std::optional<double> mean_return;  // Empty if it failed.
    std::string error;
  };

  // The members' numbers, best first.
  std::vector<int> Ranking() const;

  int64_t steps = 0;  // At its end.
  std::vector<Member> members;
};

struct PopulationOutcome {
  std::vector<PopulationRound> rounds;  // Those that are over.
  int signal = 0;                       // The one that stopped it early, if any.
};

// Trains the rounds that `folder` lacks, and leaves the best member's run in it. `on_round` hears
// of each once it is saved. It forks. Throws UsageError if the folder cannot be used for this
// population, and RunError if every member of a round fails.
PopulationOutcome TrainPopulation(
    const SearchPlan& plan, const std::filesystem::path& folder,
    const std::function<void(const std::vector<PopulationRound>&)>& on_round);

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_SEARCH_POPULATION_H_
