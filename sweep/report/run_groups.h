// Runs side by side: those that differ only in their seed are a group, with one curve and its band.
#ifndef HOGPEN_SWEEP_REPORT_RUN_GROUPS_H_
#define HOGPEN_SWEEP_REPORT_RUN_GROUPS_H_

#include <filesystem>
#include <nlohmann/json.hpp>
#include <vector>

namespace hogpen {

// The data of page/runs.js. A folder that holds no run stands for the runs within it. Throws
// UsageError if one has none of task learn, or a run's files are damaged. Without `averages`, each
// run has its own evaluations in their place.
nlohmann::ordered_json GroupRuns(const std::vector<std::filesystem::path>& folders,
                                 bool averages = true);

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_REPORT_RUN_GROUPS_H_
