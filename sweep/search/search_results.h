// What a search has found, as plain values, and as search.json. docs/search.md gives the format.
#ifndef HOGPEN_SWEEP_SEARCH_SEARCH_RESULTS_H_
#define HOGPEN_SWEEP_SEARCH_SEARCH_RESULTS_H_

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace hogpen {

inline constexpr const char* kSearchFile = "search.json";
inline constexpr const char* kBestConfigFile = "best.yaml";

struct TrialRun {
  int64_t seed = 0;
  std::string folder;  // Relative to the search's.
  std::string error;
  std::optional<double> mean_return;
  std::optional<double> seconds_to_target;  // Empty if it did not get there.
  double wall_seconds = 0;
};

struct Trial {
  int number = 0;                               // From 1. The configuration as given is 0.
  std::string status;                           // "finished", "stopped" or "failed".
  std::map<std::string, std::string> settings;  // As YAML.
  std::map<std::string, double> drawn;          // What Optuna drew: a number, or a choice's index.
  std::vector<std::pair<int, double>> reports;  // To Optuna: the half runs so far, and the score.
  std::vector<TrialRun> runs;
};

struct SearchResults {
  std::string source;
  std::string env;
  std::string config;  // The keys that were given, as YAML.
  std::string space;   // JSON: for each key, {choices} or {low, high, log, whole}.
  std::string goal;
  std::optional<double> target;  // For the goal seconds_to_target.
  int seeds = 0;
  int planned = 0;
  std::vector<Trial> trials;
  std::vector<Trial>
      confirmations;          // The same on fresh seeds, for the best trials and for number 0.
  std::optional<int> winner;  // A number, once those are all in.

  // What is maximised: the mean over its runs of the return, or of minus the seconds. There a run
  // that fell short is worse than any that did not. A failed one makes it the lowest of all.
  double Score(const Trial& trial) const;
  // For people: the mean return, or the mean seconds. Empty if a run has no such figure.
  std::optional<double> Figure(const Trial& trial) const;
  // The finished trials, best first.
  std::vector<const Trial*> Leaders() const;
};

std::string ToJson(const SearchResults& results);
// One trial, as other hosts get it. ParseTrial throws as the next does.
std::string ToJson(const SearchResults& results, const Trial& trial);
Trial ParseTrial(const std::string& text, const std::string& source);
// Throws UsageError, naming the file, if it is missing, damaged or of another format.
SearchResults ReadSearchResults(const std::filesystem::path& folder);

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_SEARCH_SEARCH_RESULTS_H_
