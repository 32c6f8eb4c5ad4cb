// Runs the trials that a search still lacks, confirms the best on fresh seeds, and writes
// best.yaml.
#ifndef HOGPEN_SWEEP_SEARCH_SEARCH_H_
#define HOGPEN_SWEEP_SEARCH_SEARCH_H_

#include <filesystem>
#include <optional>

#include "sweep/search/search_plan.h"
#include "sweep/search/search_results.h"

namespace hogpen {

class SearchObserver {
 public:
  virtual ~SearchObserver() = default;

  virtual void Starting(const SearchResults& results) = 0;
  // The last of its trials is new, and saved.
  virtual void Tried(const SearchResults& results) = 0;
  virtual void Confirming(const SearchResults& results) = 0;
};

struct SearchOutcome {
  SearchResults results;
  int signal = 0;  // The one that stopped the search early, if any.
};

// The configuration of the first run of the folder's search, if it has one.
std::optional<ConfigFile> FirstTrialOf(const std::filesystem::path& folder);

// Throws UsageError if `folder` cannot be used for this search, and RunError if no trial can
// finish.
SearchOutcome RunSearch(const SearchPlan& plan, const std::filesystem::path& folder,
                        SearchObserver& observer);

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_SEARCH_SEARCH_H_
