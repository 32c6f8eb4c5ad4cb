// Shows tuning to a person: each trial, then the choice and its reasons.
#ifndef HOGPEN_CLI_TUNE_CONSOLE_H_
#define HOGPEN_CLI_TUNE_CONSOLE_H_

#include <filesystem>

#include "sweep/tuner.h"

namespace hogpen {

void ShowTrial(const SweepResults& results, size_t point);
void SummariseTuning(const TuneOutcome& outcome, const std::filesystem::path& folder);

}  // namespace hogpen

#endif  // HOGPEN_CLI_TUNE_CONSOLE_H_
