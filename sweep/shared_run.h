// A run that a forked process trains, and what that process tells its parent about it.
#ifndef HOGPEN_SWEEP_SHARED_RUN_H_
#define HOGPEN_SWEEP_SHARED_RUN_H_

#include <array>
#include <atomic>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "common/process/shared_memory.h"
#include "learner/learner.h"

namespace hogpen {

// The error of a run whose own process has ended with that status.
std::string DescribeEnding(int status);
// How the error starts if the run shared that process with others, and so may not be the cause.
inline constexpr const char* kSharedProcess = "the process that the run shared with others ";

// Make it before forking.
class SharedRun {
 public:
  explicit SharedRun(std::filesystem::path folder) : folder_(std::move(folder)) {}

  const std::filesystem::path& folder() const { return folder_; }
  bool over() const { return line_[0].over.load(); }
  // Once it is over: empty, or why it has left no result.
  std::string error() const { return line_[0].error.data(); }
  // Since it began to train.
  double seconds() const;

  // Calls `work`, and ends the run if that throws.
  void Attempt(const std::function<void()>& work) const;
  // With a `turn`, the run holds that lock while it trains, but not while it is set up.
  void Train(const Plan& plan, const RunOptions& options, std::mutex* turn = nullptr) const;
  // Does nothing if the run is over already.
  void End(const std::string& error = "") const;
  // The run finishes as it would at a stop key.
  void Cancel() const { line_[0].cancelled = true; }

 private:
  class Observer;

  struct Line {
    std::atomic<bool> over;  // Stored after `error`.
    std::atomic<bool> cancelled;
    std::atomic<double> began;
    std::array<char, 1024> error;
  };

  std::filesystem::path folder_;
  SharedArray<Line> line_{1};
};

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_SHARED_RUN_H_
