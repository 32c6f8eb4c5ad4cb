// The files that a run leaves behind. docs/runs.md gives their formats.
#ifndef HOGPEN_LEARNER_SAVING_RUN_FOLDER_H_
#define HOGPEN_LEARNER_SAVING_RUN_FOLDER_H_

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include "common/files/folder_lock.h"
#include "common/files/output_file.h"
#include "learner/planning/resolve.h"
#include "learner/progress.h"
#include "learner/saving/event_file.h"
#include "learner/saving/resume.h"
#include "models/files/safetensors.h"
#include "models/shared/shared_model.h"

namespace hogpen {

class RunFolder {
 public:
  // Makes the folder if need be, locks it and writes config.yaml. With `resume`, a run that it
  // holds is restored into `model`, which a run of teams lacks. Throws UsageError if the folder
  // cannot be used. `plan` outlives this.
  RunFolder(std::filesystem::path path, const Plan& plan, const SharedModel* model, bool resume);

  const std::filesystem::path& path() const { return path_; }
  const Resumption& resumption() const { return resumption_; }

  // For the next line, so that a short run has a learning curve too.
  void AddToCurve(const Sample& sample);
  // Adds a line for the time since the last one, in which `events` happened.
  void AppendMetrics(const Sample& sample, const Events& events);
  // To TensorBoard alone.
  void AppendEvaluation(const Evaluation& evaluation);
  void WriteModel(const TensorFile& file) const;
  void WriteTrace(std::string_view gzipped) const;
  void WriteResult(const RunResult& result) const;

 private:
  EventFile::Scalars Statistics(const Interval& interval) const;
  void AppendScalars(const Sample& sample, const Interval& interval, const Events& events);

  std::filesystem::path path_;
  const Plan& plan_;
  FolderLock lock_;
  Resumption resumption_;
  std::optional<OutputFile> metrics_;
  std::optional<EventFile> tensorboard_;
  Sample last_sample_;
  std::vector<Sample> curve_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_SAVING_RUN_FOLDER_H_
