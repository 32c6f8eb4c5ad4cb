// The first rows of a learn run's summary: what was learned, and how well.
#ifndef HOGPEN_CLI_LEARNING_SUMMARY_H_
#define HOGPEN_CLI_LEARNING_SUMMARY_H_

#include <string>

#include "learner/planning/resolve.h"
#include "learner/progress.h"

namespace hogpen {

void SummariseLearning(const Plan& plan, const RunResult& result);

// A clause to add to an evaluation's line. Empty if none was.
std::string DescribeCutShort(int episodes, const Config& config);

// The returns among the figures of a run with teams.
std::string DescribeTeams(const std::map<std::string, double>& figures);

}  // namespace hogpen

#endif  // HOGPEN_CLI_LEARNING_SUMMARY_H_
