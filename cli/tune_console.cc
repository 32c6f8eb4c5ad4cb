#include "cli/tune_console.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/sweep_table.h"
#include "cli/terminal.h"
#include "sweep/summary.h"

namespace hogpen {

void ShowTrial(const SweepResults& results, size_t point) {
  const Measurement& measured = results.points[point].samples.back().measurement;
  Write(fmt::format("{}: {}\n", Label(results.points[point], results.label_keys),
                    measured.error.empty() ? Rate(measured.run->steps_per_second) + " steps/s"
                                           : Paint(WantsColour(stdout), kRed, "failed")));
}

void SummariseTuning(const TuneOutcome& outcome, const std::filesystem::path& folder) {
  const SweepResults& results = outcome.results;
  const std::vector<PointSummary> summaries = Summarise(results);
  const Estimate& best = *summaries[outcome.best].steps_per_second;
  const double rate = best.median;
  const std::optional<Estimate>& given = summaries.front().steps_per_second;
  Write("\n" + SweepTable(results) + "\n");
  if (outcome.signal != 0) WriteRow("status", "interrupted; this is the best so far");
  WriteRow("best", Label(results.points[outcome.best], results.label_keys));
  WriteRow("rate", Rate(rate) + " steps/s" +
                       (given ? fmt::format(", {:.2f}x as given", rate / given->median) : ""));
  if (best.count < 3) {
    WriteRow("noise", "unknown, with under 3 samples of the best; give more time with --seconds");
  } else if (outcome.best != 0 && given && given->high >= best.low) {
    WriteRow("noise", "the gain over the configuration as given is within it");
  }
  for (const std::string& change : outcome.changes) WriteRow("changed", change);
  if (outcome.changes.empty()) WriteRow("changed", "nothing");
  if (!outcome.held.empty()) {
    WriteRow("held",
             fmt::format("{}: they affect learning; --allow-learning-changes tunes them too",
                         fmt::join(outcome.held, ", ")));
  }
  WriteRow("run it", "hogpen run " + (folder / "best.yaml").string());
}

}  // namespace hogpen
