#include "sweep/results_csv.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cmath>
#include <string_view>

#include "common/credentials.h"
#include "sweep/report/recommendation.h"
#include "sweep/summary.h"

namespace hogpen {
namespace {

class Row {
 public:
  void Text(const std::string& column, const std::string& text) {
    const size_t first = text.find_first_not_of(" \t\r\n");
    const bool formula =
        first != std::string::npos && std::string_view("=+-@").find(text[first]) != text.npos;
    std::string cell = formula ? "\"'" : "\"";
    for (const char c : WithoutCredentials(text)) cell.append(c == '"' ? 2 : 1, c);
    Add(column, text.empty() ? "" : cell + "\"");
  }

  // A number stays one, even if it is negative.
  void Setting(const std::string& column, const std::string& yaml) {
    double value = 0;
    const char* const last = yaml.data() + yaml.size();
    const auto [end, error] = std::from_chars(yaml.data(), last, value);
    if (error == std::errc() && end == last && std::isfinite(value)) return Add(column, yaml);
    Text(column, yaml);
  }

  void Number(const std::string& column, std::optional<double> value) {
    Add(column, value ? fmt::format("{:.12g}", *value) : "");
  }

  void Median(const std::string& column, const std::optional<Estimate>& estimate) {
    Part(column, estimate, &Estimate::median);
  }

  void Interval(const std::string& column, const std::optional<Estimate>& estimate) {
    Median(column, estimate);
    Part(column + "_low", estimate, &Estimate::low);
    Part(column + "_high", estimate, &Estimate::high);
  }

  std::string Header() const { return fmt::format("{}\n", fmt::join(columns_, ",")); }
  std::string Line() const { return fmt::format("{}\n", fmt::join(cells_, ",")); }

 private:
  void Add(const std::string& column, const std::string& cell) {
    columns_.push_back(column);
    cells_.push_back(cell);
  }

  void Part(const std::string& column, const std::optional<Estimate>& estimate,
            double Estimate::* part) {
    Number(column, estimate ? std::optional((*estimate).*part) : std::nullopt);
  }

  std::vector<std::string> columns_;
  std::vector<std::string> cells_;
};

Row ToRow(const std::vector<std::string>& keys, const PointResult& point,
          const PointSummary& summary, std::optional<double> rank) {
  Row row;
  row.Text("name", point.name);
  for (const std::string& key : keys) {
    row.Setting(key, point.settings.contains(key) ? point.settings.at(key) : "");
  }
  row.Text("status", NameOf(summary.status));
  row.Interval("steps_per_second", summary.steps_per_second);
  row.Number("samples", point.samples.size());
  row.Number("relative", summary.relative);
  row.Number("speedup", summary.speedup);
  row.Number("efficiency", summary.efficiency);
  row.Median("latency_p50_us", summary.latency_p50_us);
  row.Median("latency_p99_us", summary.latency_p99_us);
  row.Median("cpu_cores", summary.cpu_cores);
  row.Median("memory_bytes", summary.memory_bytes);
  row.Median("gpu_memory_bytes", summary.gpu_memory_bytes);
  row.Median("policy_lag", summary.policy_lag);
  row.Number("solved", point.target_return ? std::optional<double>(summary.solved) : std::nullopt);
  row.Interval("seconds_to_target", summary.seconds_to_target);
  row.Interval("steps_to_target", summary.steps_to_target);
  row.Text("oversubscribed", point.oversubscribed ? "true" : "false");
  row.Text("reason", summary.reason);
  std::vector<std::string> chosen;
  chosen.reserve(point.chosen.size());
  for (const auto& [key, value] : point.chosen) chosen.push_back(fmt::format("{}={}", key, value));
  row.Text("auto", fmt::to_string(fmt::join(chosen, " ")));
  row.Interval("final_return", summary.final_return);
  row.Number("rank", rank);
  return row;
}

}  // namespace

std::string ToCsv(const SweepResults& results) {
  const std::vector<PointSummary> summaries = Summarise(results);
  std::vector<std::optional<double>> ranks(summaries.size());
  for (int rank = 0; const size_t point : Recommend(results).order) ranks[point] = ++rank;
  std::string csv = ToRow(results.keys, {}, {}, {}).Header();
  for (size_t i = 0; i < summaries.size(); ++i) {
    csv += ToRow(results.keys, results.points[i], summaries[i], ranks[i]).Line();
  }
  return csv;
}

}  // namespace hogpen
