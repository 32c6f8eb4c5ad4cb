// report.html: one page that needs no other file and no network. See docs/reports.md.
#ifndef HOGPEN_SWEEP_REPORT_REPORT_H_
#define HOGPEN_SWEEP_REPORT_REPORT_H_

#include <filesystem>
#include <string>
#include <vector>

namespace hogpen {

inline constexpr const char* kReportFile = "report.html";

// Each replaces `page` whole and touches nothing else. They throw RunError if it cannot be written,
// and UsageError if what they read is missing or damaged.
// Of a run, a sweep or a search.
void WriteReport(const std::filesystem::path& folder, const std::filesystem::path& page);
// The learning curves of all the runs in these folders.
void WriteCurvesReport(const std::vector<std::filesystem::path>& folders,
                       const std::filesystem::path& page);

// JSON with those groups, whose runs have their evaluations in place of any mean curve.
std::string ListRuns(const std::vector<std::filesystem::path>& folders);

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_REPORT_REPORT_H_
