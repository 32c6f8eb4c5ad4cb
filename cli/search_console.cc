#include "cli/search_console.h"

#include <fmt/format.h>

#include <algorithm>

#include "cli/table.h"
#include "cli/terminal.h"
#include "common/config/config_names.h"
#include "sweep/report/search_verdict.h"
#include "sweep/report/wording.h"

namespace hogpen {
namespace {

std::string ConfirmationTable(const SearchResults& results) {
  const auto figure = [&](const Trial& trial) {
    const std::optional<double> value = results.Figure(trial);
    return value ? Figure(*value) : "none";
  };
  std::vector<Cells> rows;
  for (const Trial& trial : results.confirmations) {
    Cells& row = rows.emplace_back(
        Cells{{"trial", trial.number == 0 ? "as given" : std::to_string(trial.number)}});
    for (const auto& [key, value] : results.confirmations.back().settings) {
      row.emplace_back(key, trial.number == 0 ? "" : trial.settings.at(key));
    }
    const auto searched = std::ranges::find(results.trials, trial.number, &Trial::number);
    row.emplace_back(results.goal, searched == results.trials.end() ? "" : figure(*searched));
    row.emplace_back("on fresh seeds", figure(trial));
    row.emplace_back("", trial.number == results.winner ? "winner" : "");
  }
  return Table(rows, 1 + results.confirmations.back().settings.size());
}

}  // namespace

void SearchConsole::Starting(const SearchResults& results) {
  WriteRow("search",
           fmt::format("{} with {}, for {}", results.env, *plan_.resolved().learn.algorithm,
                       results.target ? fmt::format("the soonest return of {:g}", *results.target)
                                      : "the highest return"));
  WriteRow("trials", fmt::format("{}, of up to {} seed{} each, {} at once", results.planned,
                                 results.seeds, results.seeds == 1 ? "" : "s",
                                 plan_.timed() && plan_.shares_gpu() ? 1 : plan_.parallel()));
  if (plan_.settings().storage) WriteRow("study", plan_.StudyName());
  for (const std::string& note : plan_.notes()) WriteRow("note", note);
  if (!results.trials.empty())
    WriteRow("resuming", fmt::format("{} already tried", results.trials.size()));
  Write("\n");
}

void SearchConsole::Tried(const SearchResults& results) {
  const Trial& trial = results.trials.back();
  std::string outcome = DescribeFigure(results, trial);
  if (trial.status == "stopped") outcome = "stopped, with " + outcome;
  if (trial.status == "failed")
    outcome = Paint(WantsColour(stdout), kRed, "failed") + ": " + trial.runs.back().error;
  const std::vector<const Trial*> leaders = results.Leaders();
  if (!leaders.empty() && leaders[0] == &trial && results.Figure(trial))
    outcome += Paint(WantsColour(stdout), kGreen, ", the best so far");
  Write(fmt::format("[{}/{}]  {}: {}\n", results.trials.size(), results.planned, Label(trial),
                    outcome));
}

void SearchConsole::Confirming(const SearchResults& results) {
  Write(fmt::format("\nconfirming the best {} and the configuration as given on fresh seeds\n",
                    results.confirmations.size() - 1));
}

void SummariseSearch(const SearchOutcome& outcome, const std::filesystem::path& folder) {
  if (outcome.results.winner) Write("\n" + ConfirmationTable(outcome.results));
  Write("\n" + ToText(Recommend(outcome.results, folder)) + "\n");
  if (outcome.signal != 0) {
    WriteRow("status", Paint(WantsColour(stdout), kYellow, "interrupted") +
                           "; to go on, repeat the command with --out " + folder.string());
  }
  WriteRow("folder", folder.string());
}

}  // namespace hogpen
