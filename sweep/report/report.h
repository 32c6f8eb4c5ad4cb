// report.html: one page that needs no other file and no network. See docs/reports.md.
#ifndef HOGPEN_SWEEP_REPORT_REPORT_H_
#define HOGPEN_SWEEP_REPORT_REPORT_H_

#include <filesystem>

#include "sweep/results.h"

namespace hogpen {

inline constexpr const char* kReportFile = "report.html";

// Each replaces the folder's page whole and touches nothing else. They throw RunError if it cannot
// be written, and UsageError if what they read is missing or damaged.
void WriteSweepReport(const SweepResults& results, const std::filesystem::path& folder);
void WriteRunReport(const std::filesystem::path& folder);
// For a folder of either kind.
void WriteReport(const std::filesystem::path& folder);

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_REPORT_REPORT_H_
