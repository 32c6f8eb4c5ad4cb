#include "cli/learning_summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "cli/terminal.h"
#include "common/config/config_names.h"
#include "common/config/pickled_env.h"

namespace hogpen {
namespace {

constexpr int kCurveWidth = 32;
constexpr std::array kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
// The statistics are means over the steps from this share on.
constexpr double kLate = 0.9;

std::string Warning(const std::string& text) { return Paint(WantsColour(stdout), kYellow, text); }

void WriteReturns(const Config& config, const RunResult& result) {
  if (result.eval) {
    const std::optional<double> goal = config.stop.mean_return;
    const bool missed = goal && result.eval->score < *goal;
    WriteRow("eval", fmt::format("mean return {:.4g} over {} greedy episodes{}{}{}",
                                 result.eval->mean_return, result.eval->episodes,
                                 config.learn.self_play.enabled ? " against random play" : "",
                                 missed ? Warning(fmt::format(", short of {:g}", *goal)) : "",
                                 DescribeCutShort(result.eval->cut_short, config)));
    if (config.agents.has_teams()) WriteRow("teams", DescribeTeams(result.eval->figures));
    for (const auto& [label, text] : result.eval->agents.Describe()) WriteRow(label, text);
  } else if (result.status == RunStatus::kInterrupted) {
    WriteRow("eval", "none: the interrupt left too little time");
  }
  if (const std::optional<RecentEpisodes>& recent = result.end.recent) {
    WriteRow("train",
             fmt::format("mean return {:.4g} and length {:.0f} over the last 100 episodes at most",
                         recent->mean_return, recent->mean_length));
  }
}

void WriteCurve(const History& history) {
  std::vector<double> returns;
  for (int column = 1; column <= kCurveWidth; ++column) {
    const Sample& sample = history.At(1.0 * column / kCurveWidth);
    if (sample.recent) returns.push_back(sample.recent->mean_return);
  }
  if (returns.size() < 2) return;
  const auto [low, high] = std::ranges::minmax(returns);
  std::string bars;
  for (const double each : returns) {
    const double height = (each - low) / (high - low);
    bars += kBars.at(std::isfinite(height) ? std::lround(height * (kBars.size() - 1)) : 0);
  }
  WriteRow("curve",
           fmt::format("{}  training return by steps, between {:.4g} and {:.4g}", bars, low, high));
}

void WriteStatistics(const Plan& plan, const History& history) {
  Interval late(history.At(kLate), history.At(1));
  if (!late.statistics) late = Interval(history.samples().front(), history.At(1));
  if (!late.statistics) return;
  std::vector<std::string> figures;
  for (const std::string& name : plan.Statistics()) {
    figures.push_back(fmt::format("{} {:.3g}", name, late.statistics->at(figures.size())));
  }
  WriteRow("stats", fmt::to_string(fmt::join(figures, ", ")));
}

}  // namespace

void SummariseLearning(const Plan& plan, const RunResult& result) {
  const Config& config = plan.config;
  WriteRow("env", fmt::format("{}, with {}", TitleOf(config.env), *config.learn.algorithm));
  WriteReturns(config, result);
  WriteCurve(result.history);
  WriteStatistics(plan, result.history);
  for (const std::string& caution : result.cautions) WriteRow("note", Warning(caution));
}

std::string DescribeTeams(const std::map<std::string, double>& figures) {
  std::vector<std::string> returns;
  for (const auto& [name, value] : figures) {
    const size_t end = name.find('/');
    if (name.substr(end) == "/return")
      returns.push_back(fmt::format("{} {:.4g}", name.substr(0, end), value));
  }
  return fmt::to_string(fmt::join(returns, ", "));
}

std::string DescribeCutShort(int episodes, const Config& config) {
  if (episodes == 0) return "";
  return fmt::format("; {} cut short at eval.max_steps ({})", episodes,
                     Grouped(config.eval.max_steps));
}

}  // namespace hogpen
