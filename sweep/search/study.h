// Optuna, in a Python worker: it draws each trial's settings, and says which trials to stop. It
// keeps nothing, and is told the trials of earlier launches again.
#ifndef HOGPEN_SWEEP_SEARCH_STUDY_H_
#define HOGPEN_SWEEP_SEARCH_STUDY_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "common/files/descriptor.h"
#include "common/worker/python_worker.h"
#include "sweep/search/search_results.h"

namespace hogpen {

class Study {
 public:
  // Throws UsageError, saying what to install, if no Python has Optuna.
  Study(const SearchResults& so_far, int64_t seed);

  // Starts the trial, and returns Trial::drawn.
  std::map<std::string, double> Ask(const Trial& trial);
  // Returns whether to stop the trial. `step` counts half runs.
  bool Report(const Trial& trial, int step, double score);
  // Ends the trial, with a score if it has finished.
  void Tell(const Trial& trial, std::optional<double> score);

 private:
  std::string Call(const std::string& message);

  MappedFile memory_;
  std::unique_ptr<PythonWorker> worker_;
};

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_SEARCH_STUDY_H_
