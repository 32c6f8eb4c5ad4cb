// Runs the user's C++ compiler, in a folder of this process's own. However this process ends, no
// part of the compiler goes on running, and the folder is removed.
#ifndef HOGPEN_COMMON_PROCESS_BUILD_FOLDER_H_
#define HOGPEN_COMMON_PROCESS_BUILD_FOLDER_H_

#include <sys/types.h>

#include <atomic>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "common/files/descriptor.h"
#include "common/process/child_process.h"
#include "common/process/shared_memory.h"

namespace hogpen {

// Every failure throws UsageError.
class BuildFolder {
 public:
  // It lies within `cache`, so that a library can be renamed out of it. All compiling together may
  // take `seconds`, which is deadlines.startup or infinite.
  BuildFolder(const std::filesystem::path& cache, double seconds);
  BuildFolder(const BuildFolder&) = delete;
  BuildFolder& operator=(const BuildFolder&) = delete;
  ~BuildFolder();

  std::string File(const char* name) const { return folder_ / name; }

  // Calls CXX, or else c++, for C++20 that can go into a shared library.
  void Compile(std::vector<std::string> words) const;

 private:
  void StartCleaner();

  std::filesystem::path folder_;
  double deadline_;
  SharedArray<std::atomic<pid_t>> compiler_group_{1};  // 0 while no compiler runs.
  std::optional<ChildProcess> cleaner_;
  Descriptor lifeline_;  // The cleaner sets to work when this closes.
};

}  // namespace hogpen

#endif  // HOGPEN_COMMON_PROCESS_BUILD_FOLDER_H_
