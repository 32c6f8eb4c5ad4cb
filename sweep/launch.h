// Trains many runs in one launch, each into an ordinary folder.
//
// Runs on a GPU share a process: see sweep/gpu_host.h. Any other run is a forked process, and as
// many go at once as the machine has room for.
#ifndef HOGPEN_SWEEP_LAUNCH_H_
#define HOGPEN_SWEEP_LAUNCH_H_

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/config/config.h"

namespace hogpen {

struct LaunchedRun {
  std::filesystem::path folder;
  Config config;
  // Runs that have the same differ only in their seed.
  std::string variant;
};

struct LaunchOutcome {
  int signal = 0;  // That interrupted it.
  // For each run: empty, or why it has left no result.
  std::vector<std::string> errors;
};

// Call it from a process that may fork. With `resume`, runs that have finished are left alone.
// Throws UsageError, before any run starts, if a variant cannot run. `on_progress` is told many
// times a second how many runs are over.
LaunchOutcome Launch(const std::vector<LaunchedRun>& runs, bool resume,
                     const std::function<void(int over)>& on_progress,
                     std::optional<int> most_at_once = std::nullopt);

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_LAUNCH_H_
