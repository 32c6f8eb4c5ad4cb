// A sweep's folder, which one process at a time may use.
#ifndef HOGPEN_SWEEP_SWEEP_FOLDER_H_
#define HOGPEN_SWEEP_SWEEP_FOLDER_H_

#include <cstddef>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <vector>

#include "common/files/folder_lock.h"
#include "sweep/results.h"

namespace hogpen {

class SweepFolder {
 public:
  // Makes the folder if need be. Throws UsageError if that fails or another sweep is using it.
  explicit SweepFolder(std::filesystem::path path);

  // `planned` with the samples that the folder already holds. Throws UsageError if those are of
  // another sweep or another machine, or if the folder holds something else that would be lost.
  SweepResults Resume(SweepResults planned) const;

  // Each file is replaced whole, so a kill at any moment leaves a folder that resumes.
  void Write(const SweepResults& results);

  // Saves the last sample of `point`, which is all that `results` has gained since the last call of
  // this or of Write. Over many calls its cost does not grow with the sweep: the sample goes to a
  // journal, and the larger the sweep, the more samples share a Write.
  void Add(const SweepResults& results, size_t point);

 private:
  std::filesystem::path path_;
  FolderLock lock_;
  size_t written_ = 0;  // Points and samples in sweep.json.
  size_t journaled_ = 0;
  double journaled_seconds_ = 0;
};

// Throws UsageError if `folder` has any of these, which a new user of it would overwrite.
void RequireAbsent(const std::filesystem::path& folder, std::initializer_list<const char*> names);

// For PlanSweep: the configuration of each point of the folder's sweep, if it has one.
std::vector<std::string> HeldConfigs(const std::filesystem::path& folder);

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_SWEEP_FOLDER_H_
