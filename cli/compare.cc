#include "cli/compare.h"

#include <fmt/format.h>

#include <array>

#include "cli/commands.h"
#include "cli/table.h"
#include "cli/terminal.h"
#include "sweep/comparison.h"

namespace hogpen {
namespace {

// In the order of Verdict.
constexpr std::array kVerdicts = {"within noise", "real, but small", "better", "WORSE",
                                  "too few samples"};

Cells ToCells(const Difference& difference) {
  return {
      {"point", difference.point},
      {"figure", difference.figure},
      {"before", Rate(difference.before)},
      {"after", Rate(difference.after)},
      {"change", fmt::format("{:+.1f}%", 100 * ((difference.after / difference.before) - 1))},
      {"noise", difference.margin ? fmt::format("{:.1f}%", 100 * (*difference.margin - 1)) : ""},
      {"verdict", kVerdicts.at(static_cast<size_t>(difference.verdict))}};
}

}  // namespace

int CompareCommand(const CompareArguments& arguments) {
  const Comparison comparison = Compare(ReadSamples(arguments.before), ReadSamples(arguments.after),
                                        arguments.threshold_percent / 100);
  std::vector<Cells> rows;
  rows.reserve(comparison.differences.size());
  for (const Difference& difference : comparison.differences) rows.push_back(ToCells(difference));
  Write(Table(rows, 2) + "\n");
  for (const std::string& note : comparison.notes) WriteRow("note", note);
  for (const std::string& point : comparison.broken) WriteRow("broken", point);
  for (const std::string& reason : comparison.undecided) WriteRow("unsure", reason);

  const bool undecided = !comparison.undecided.empty();
  if (comparison.Regressed()) {
    WriteRow("result", Paint(WantsColour(stdout), kRed, "regression"));
  } else if (undecided) {
    WriteRow("result", Paint(WantsColour(stdout), kYellow, "undecided"));
  } else {
    WriteRow("result", Paint(WantsColour(stdout), kGreen, "no regression"));
  }
  if (!arguments.fail_on_regression) return 0;
  if (comparison.Regressed()) return kExitFailed;
  // A gate that cannot see a regression must not look as if it had passed.
  return undecided ? kExitUsage : 0;
}

}  // namespace hogpen
