// The safetensors files of a folder that are named after a run's steps.
#ifndef HOGPEN_LEARNER_SAVING_STEP_FILES_H_
#define HOGPEN_LEARNER_SAVING_STEP_FILES_H_

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace hogpen {

std::string StepFileName(int64_t steps);
int64_t StepsOfFile(const std::filesystem::path& file);
// Newest first. Empty if there is no such folder.
std::vector<std::filesystem::path> ListStepFiles(const std::filesystem::path& folder);
void KeepNewestStepFiles(const std::filesystem::path& folder, size_t count);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_SAVING_STEP_FILES_H_
