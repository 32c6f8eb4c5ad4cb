// The files that a run leaves behind. docs/runs.md gives their formats.
#ifndef HOGPEN_LEARNER_RUN_FOLDER_H_
#define HOGPEN_LEARNER_RUN_FOLDER_H_

#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

#include "common/output_file.h"
#include "learner/progress.h"
#include "learner/resolve.h"

namespace hogpen {

class RunFolder {
 public:
  // Makes the folder if need be, and writes config.yaml. Throws UsageError if the folder cannot be
  // made or already holds a run. `plan` outlives this.
  RunFolder(std::filesystem::path path, const Plan& plan);

  // Adds a line for the time since the last one. `evaluations` are those made in that time.
  void AppendMetrics(const Sample& sample, std::span<const Evaluation> evaluations);
  void WriteModel(std::span<const float> weights) const;
  void WriteTrace(std::string_view gzipped) const;
  void WriteResult(const RunResult& result) const;

 private:
  std::filesystem::path path_;
  const Plan& plan_;
  std::optional<OutputFile> metrics_;
  Sample last_sample_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_RUN_FOLDER_H_
