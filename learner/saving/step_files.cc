#include "learner/saving/step_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <functional>

namespace hogpen {

namespace fs = std::filesystem;

// With its zeros, names sort as steps do.
std::string StepFileName(int64_t steps) { return fmt::format("step-{:016}.safetensors", steps); }

int64_t StepsOfFile(const fs::path& file) {
  return std::strtoll(&file.filename().c_str()[5], nullptr, 10);
}

std::vector<fs::path> ListStepFiles(const fs::path& folder) {
  std::vector<fs::path> paths;
  std::error_code none;
  for (const fs::path& path : fs::directory_iterator(folder, none)) {
    const std::string name = path.filename();
    if (name.starts_with("step-") && name == StepFileName(StepsOfFile(path))) paths.push_back(path);
  }
  std::ranges::sort(paths, std::greater());
  return paths;
}

void KeepNewestStepFiles(const fs::path& folder, size_t count) {
  const std::vector<fs::path> paths = ListStepFiles(folder);
  for (size_t i = count; i < paths.size(); ++i) {
    std::error_code harmless;
    fs::remove(paths[i], harmless);
  }
}

}  // namespace hogpen
