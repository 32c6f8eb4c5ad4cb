// Runs the user's C++ compiler, in a folder of this process's own.
#ifndef HOGPEN_COMMON_PROCESS_BUILD_FOLDER_H_
#define HOGPEN_COMMON_PROCESS_BUILD_FOLDER_H_

#include <filesystem>
#include <string>
#include <vector>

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
  std::filesystem::path folder_;
  double deadline_;
};

}  // namespace hogpen

#endif  // HOGPEN_COMMON_PROCESS_BUILD_FOLDER_H_
