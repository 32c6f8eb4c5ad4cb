#include "cli/sweep_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "cli/terminal.h"
#include "sweep/summary.h"

namespace hogpen {
namespace {

// Each with its heading.
using Cells = std::vector<std::pair<std::string, std::string>>;

std::string Median(const std::optional<Estimate>& estimate, double unit = 1) {
  if (!estimate) return "";
  return std::isfinite(estimate->median) ? Rate(estimate->median / unit) : "never";
}

std::string Spread(const std::optional<Estimate>& rate) {
  if (!rate || rate->count < 2 || rate->median <= 0) return "";
  return fmt::format("-{:.0f}% +{:.0f}%", 100 * (1 - (rate->low / rate->median)),
                     100 * ((rate->high / rate->median) - 1));
}

std::string Times(std::optional<double> ratio) {
  return ratio ? fmt::format("{:.2f}x", *ratio) : "";
}

std::string Note(const PointResult& point, const PointSummary& summary) {
  std::string note = summary.status == PointStatus::kFinished ? "" : NameOf(summary.status);
  if (point.oversubscribed) note += note.empty() ? "oversubscribed" : ", oversubscribed";
  return note;
}

Cells Figures(const PointResult& point, const PointSummary& summary) {
  constexpr double kMiB = 1 << 20;
  return {
      {"steps/s", Median(summary.steps_per_second)},
      {"interval", Spread(summary.steps_per_second)},
      {"vs first", Times(summary.relative)},
      {"speed-up", Times(summary.speedup)},
      {"effic.", summary.efficiency ? fmt::format("{:.0f}%", 100 * *summary.efficiency) : ""},
      {"p50 us", Median(summary.latency_p50_us)},
      {"p99 us", Median(summary.latency_p99_us)},
      {"cores", summary.cpu_cores ? fmt::format("{:.1f}", summary.cpu_cores->median) : ""},
      {"MiB", Median(summary.memory_bytes, kMiB)},
      {"GPU MiB", Median(summary.gpu_memory_bytes, kMiB)},
      {"lag", summary.policy_lag ? fmt::format("{:.2f}", summary.policy_lag->median) : ""},
      {"solved",
       summary.steps_to_target ? fmt::format("{}/{}", summary.solved, point.samples.size()) : ""},
      {"in s", Median(summary.seconds_to_target)},
      {"in steps", Median(summary.steps_to_target)},
  };
}

// Adds a column to `lines`, the first of which is the header, unless it has only a heading.
void AddColumn(const std::vector<std::string>& column, bool left, std::vector<std::string>& lines) {
  if (std::all_of(column.begin() + 1, column.end(), [](auto& cell) { return cell.empty(); }))
    return;
  const size_t width = std::ranges::max(column, {}, &std::string::size).size();
  for (size_t i = 0; i < lines.size(); ++i) {
    lines[i] += left ? fmt::format("{:<{}}  ", column[i], width)
                     : fmt::format("{:>{}}  ", column[i], width);
  }
}

}  // namespace

std::string SweepTable(const SweepResults& results) {
  const std::vector<PointSummary> summaries = Summarise(results);
  std::vector<Cells> rows;
  std::string reasons;
  for (size_t i = 0; i < summaries.size(); ++i) {
    const PointResult& point = results.points[i];
    Cells& row = rows.emplace_back(Cells{{"point", point.name}});
    for (const std::string& key : results.label_keys) row.emplace_back(key, point.settings.at(key));
    for (auto& cell : Figures(point, summaries[i])) row.push_back(std::move(cell));
    row.emplace_back("", Note(point, summaries[i]));
    if (summaries[i].reason.empty()) continue;
    reasons += fmt::format("{} {}: {}\n", NameOf(summaries[i].status),
                           Label(point, results.label_keys), summaries[i].reason);
  }
  if (rows.empty()) return "";
  std::vector<std::string> lines(rows.size() + 1);
  for (size_t at = 0; at < rows.front().size(); ++at) {
    std::vector<std::string> column = {rows.front()[at].first};
    for (const Cells& row : rows) column.push_back(row[at].second);
    AddColumn(column, at <= results.label_keys.size() || at + 1 == rows.front().size(), lines);
  }
  std::string table;
  for (const std::string& line : lines)
    table += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  return reasons.empty() ? table : table + "\n" + reasons;
}

}  // namespace hogpen
