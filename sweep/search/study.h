// Optuna, in a Python worker: it draws each trial's settings, and says which trials to stop.
// Without search.storage it keeps nothing, and is told the trials of earlier launches again.
#ifndef HOGPEN_SWEEP_SEARCH_STUDY_H_
#define HOGPEN_SWEEP_SEARCH_STUDY_H_

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>

#include "common/files/descriptor.h"
#include "common/worker/python_worker.h"
#include "sweep/search/search_plan.h"
#include "sweep/search/search_results.h"

namespace hogpen {

class Study {
 public:
  // Throws UsageError if no Python has Optuna, or if the storage cannot be opened.
  Study(const SearchPlan& plan, const SearchResults& so_far);

  // Starts a trial, which has its number and what was drawn.
  Trial Ask();
  // Returns whether to stop the trial. `step` counts half runs.
  bool Report(const Trial& trial, int step, double score);
  // Ends the trial.
  void Tell(const SearchResults& results, const Trial& trial);
  // Ends the trials that are under way, or other hosts would keep avoiding their settings.
  void Abandon();
  // A trial in the storage that has ended, and that this study has not seen. It has no settings.
  std::optional<Trial> NextOfOthers();

 private:
  // The name of a method of the worker's study, and its arguments. The answer has a `value` or a
  // `problem`. Call returns the one, and throws RunError for the other.
  nlohmann::json Exchange(const nlohmann::json& message);
  nlohmann::json Call(const nlohmann::json& message);

  std::optional<std::string> storage_;
  int last_number_ = 0;
  MappedFile memory_;
  std::unique_ptr<PythonWorker> worker_;
};

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_SEARCH_STUDY_H_
