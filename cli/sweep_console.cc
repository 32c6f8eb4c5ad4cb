#include "cli/sweep_console.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "cli/sweep_table.h"
#include "cli/terminal.h"
#include "sweep/report/recommendation.h"
#include "sweep/summary.h"

namespace hogpen {
namespace {

std::string TimeLeft(const SweepProgress& progress) {
  if (!progress.seconds_left || progress.done == progress.total) return "";
  return "  about " + Duration(*progress.seconds_left) + " left";
}

std::string DescribeOutcome(const SweepResults& results, const Measurement& measured) {
  if (!measured.error.empty()) return Paint(WantsColour(stdout), kRed, "failed");
  std::vector<std::string> figures;
  if (measured.run->eval_return)
    figures.push_back(fmt::format("return {:.4g}", *measured.run->eval_return));
  if (results.parallel == 1) figures.push_back(Rate(measured.run->steps_per_second) + " steps/s");
  return fmt::to_string(fmt::join(figures, ", "));
}

}  // namespace

SweepConsole::SweepConsole(std::filesystem::path folder)
    : folder_(std::move(folder)), terminal_(IsTerminal(stdout)) {}

void SweepConsole::Starting(const SweepResults& results) {
  size_t skipped = 0;
  size_t taken = 0;
  for (const PointResult& point : results.points) {
    skipped += point.skipped.empty() ? 0 : 1;
    taken += point.samples.size();
  }
  const SweepMachine& machine = results.machine;
  WriteRow("sweep", fmt::format("{}, {} scaling", results.task, results.scaling));
  WriteRow("points", fmt::format("{}{}", results.points.size(),
                                 skipped > 0 ? fmt::format(", {} of them skipped", skipped) : ""));
  WriteRow("samples",
           fmt::format("{} of each{}", results.repeats * results.seeds,
                       results.seeds > 1 ? fmt::format(", over {} seeds", results.seeds) : ""));
  if (results.parallel > 1)
    WriteRow("at once",
             fmt::format("{} runs, so they are not timed; sweep.parallel=1 would time them",
                         results.parallel));
  WriteRow("machine", fmt::format("{}, {} usable core{}{}{}", machine.cpu, machine.cores,
                                  machine.cores == 1 ? "" : "s", machine.gpus.empty() ? "" : ", ",
                                  fmt::join(machine.gpus, ", ")));
  if (const std::string unequal = DescribeUnequalWork(results); !unequal.empty()) {
    WriteRow("note", unequal);
  }
  if (taken > 0) WriteRow("resuming", fmt::format("{} already taken", taken));
  Write("\n");
}

void SweepConsole::Measuring(const SweepResults& results, const SweepProgress& progress) {
  if (!terminal_) return;
  std::string line =
      fmt::format("[{}/{}]{}  {}", progress.done + 1, progress.total, TimeLeft(progress),
                  Label(results.points[progress.point], results.label_keys));
  // A line that wraps cannot be redrawn.
  line = line.substr(0, TerminalWidth() - 1);
  if (line != std::exchange(shown_, line)) Write(kClearLine + line);
}

void SweepConsole::Measured(const SweepResults& results, const SweepProgress& progress) {
  const PointResult& point = results.points[progress.point];
  const Measurement& measured = point.samples.back().measurement;
  Write(fmt::format("{}[{}/{}]  {}: {}{}\n", terminal_ ? kClearLine : "", progress.done,
                    progress.total, Label(point, results.label_keys),
                    DescribeOutcome(results, measured), TimeLeft(progress)));
}

void SweepConsole::Summarise(const SweepOutcome& outcome) {
  Write(fmt::format("{}\n{}\n", terminal_ ? kClearLine : "", SweepTable(outcome.results)));
  Write(ToText(Recommend(outcome.results)) + "\n");
  if (outcome.signal != 0) {
    WriteRow("status", Paint(WantsColour(stdout), kYellow, "interrupted") +
                           "; to go on, repeat the command with --out " + folder_.string());
  }
  WriteRow("folder", folder_.string());
}

}  // namespace hogpen
