// Picks a run up from its folder.
#ifndef HOGPEN_LEARNER_SAVING_RESUME_H_
#define HOGPEN_LEARNER_SAVING_RESUME_H_

#include <filesystem>
#include <string>
#include <vector>

#include "common/config/config.h"
#include "learner/saving/checkpoint.h"
#include "models/shared/shared_model.h"

namespace hogpen {

// Where a launch of a run starts. The defaults are those of a new run.
struct Resumption {
  int launch = 0;         // How many came before it.
  bool restored = false;  // Whether the model is from a checkpoint.
  RunState state;
  std::vector<std::string> notes;
};

// Before a configuration that resumes the folder's run, if there is one, is resolved: has it keep
// to that run's choices, and to the way in which its weights take the spaces.
void PrepareToResume(const std::filesystem::path& folder, Config& config);

// Whether the folder's run has reached a stop key, with the same settings, and so needs no
// resuming. Throws UsageError for a task that cannot be resumed.
bool HasFinished(const std::filesystem::path& folder, const Config& config);

// Restores `model` from the newest sound checkpoint, and moves what this launch would replace into
// a folder of its own. The caller has the folder's lock. Throws UsageError, having changed no file,
// if the folder's run cannot go on with `config`.
Resumption Resume(const std::filesystem::path& folder, const Config& config,
                  const SharedModel& model);
// Throws as Resume would, and changes no file.
void CheckResumable(const std::filesystem::path& folder, const Config& config,
                    const SharedModel& model);
// As Resume, for the folder above those of a run's teams, which resume by themselves.
Resumption ResumeTeams(const std::filesystem::path& folder, const Config& config);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_SAVING_RESUME_H_
