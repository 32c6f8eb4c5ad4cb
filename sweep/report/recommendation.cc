#include "sweep/report/recommendation.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <string_view>

#include "keys/config_reader.h"
#include "sweep/report/wording.h"
#include "sweep/summary.h"

namespace hogpen {
namespace {

// The ranges of two pairs drawn from one distribution are apart a third of the time.
constexpr int kFewestSamples = 3;

enum class Basis : uint8_t { kRate, kTime, kReturn };

struct Contender {
  size_t index;
  const PointResult* point;
  const PointSummary* summary;
  std::string label;
  Estimate figure;  // What is ranked.
};

std::string Command(const SweepResults& results, const PointResult& point) {
  std::string command = "hogpen run " + ShellWord(results.source);
  for (const std::string& key : results.keys) {
    const auto setting = point.settings.find(key);
    if (setting != point.settings.end()) command += " " + ShellWord(key + "=" + setting->second);
  }
  return command;
}

std::string Lead(const Contender& best, const Contender& other, Basis basis, const char* role) {
  if (basis == Basis::kReturn) {
    return fmt::format("{}, {}, ends with a return of {}.", role, other.label,
                       Figure(other.figure.median));
  }
  const bool by_time = basis == Basis::kTime;
  if (std::isinf(other.figure.median)) {
    return fmt::format("{}, {}, reached the target in only {} of {} runs.", role, other.label,
                       other.summary->solved, other.figure.count);
  }
  const double ratio =
      by_time ? other.figure.median / best.figure.median : best.figure.median / other.figure.median;
  return fmt::format("{}, {}, takes {:.2f} times as long: {} {}.", role, other.label, ratio,
                     Figure(other.figure.median), by_time ? "s" : "steps/s");
}

std::string Noise(const std::vector<Contender>& ranked, Basis basis) {
  const Estimate& best = ranked[0].figure;
  if (std::min(best.count, ranked[1].figure.count) < kFewestSamples) {
    return fmt::format("The noise is unknown with fewer than {} samples of each point{}.",
                       kFewestSamples,
                       basis == Basis::kReturn ? " that differ; raise sweep.seeds" : "");
  }
  const auto ties = std::count_if(ranked.begin() + 1, ranked.end(), [&](const Contender& other) {
    return other.figure.low <= best.high && best.low <= other.figure.high;
  });
  if (ties == 0) return "The lead exceeds the noise: its interval overlaps no other point's.";
  return fmt::format(
      "The lead is within the noise: its interval overlaps {} other point{}. More samples may "
      "settle it.",
      ties, ties == 1 ? "'s" : "s'");
}

// That of the sample with the median rate, so that the share and the advice are of one run.
void AddBottleneck(const PointResult& point, std::vector<std::string>& reasons) {
  std::vector<const RunFigures*> runs;
  for (const SweepSample& sample : point.samples) {
    if (sample.measurement.run) runs.push_back(&*sample.measurement.run);
  }
  std::ranges::sort(runs, {}, &RunFigures::steps_per_second);
  nlohmann::json result = nlohmann::json::parse(runs.at(runs.size() / 2)->json, nullptr, false);
  if (!result.is_object()) return;
  if (const nlohmann::json& bottleneck = result["bottleneck"]; bottleneck.is_object()) {
    reasons.push_back(
        fmt::format("Its bottleneck is {} ({:.0f}% of the time). {}", bottleneck.value("name", ""),
                    100 * bottleneck.value("share", 0.0), bottleneck.value("advice", "")));
  }
  if (const nlohmann::json& limit = result["limit"]; limit.is_object()) {
    reasons.push_back(fmt::format("It reaches {:.0f}% of the machine's measured {} limit.",
                                  100 * limit.value("share", 0.0),
                                  limit.value("kind", "") == "bus" ? "bus" : "FMA"));
  }
}

void AddCauses(const SweepResults& results, const Contender& best,
               std::vector<std::string>& reasons) {
  if (best.summary->efficiency && best.summary->speedup != 1.0) {
    reasons.push_back(fmt::format(
        "Its {} actors give {:.2f} times the rate of the fewest tried, {:.0f}% of the ideal.",
        best.point->actors, *best.summary->speedup, 100 * *best.summary->efficiency));
  }
  AddBottleneck(*best.point, reasons);
  if (best.point->oversubscribed) {
    reasons.push_back(fmt::format("It is oversubscribed: {} actors on {} usable core{}.",
                                  best.point->actors, results.machine.cores,
                                  results.machine.cores == 1 ? "" : "s"));
  }
}

// Fastest first.
std::vector<Contender> Candidates(const SweepResults& results,
                                  const std::vector<PointSummary>& summaries) {
  std::vector<Contender> candidates;
  for (size_t i = 0; i < summaries.size(); ++i) {
    const PointSummary& summary = summaries[i];
    if (summary.status == PointStatus::kFailed || !summary.relative) continue;
    candidates.push_back({i, &results.points[i], &summary,
                          Label(results.points[i], results.label_keys), *summary.steps_per_second});
  }
  std::ranges::stable_sort(candidates, {}, [](const auto& each) { return -each.figure.median; });
  return candidates;
}

// Whether the points differ only in ways that cannot change what is learned.
bool LearnAlike(const SweepResults& results, const std::vector<Contender>& points) {
  const PointResult& first = *points[0].point;
  const Config config = ParseConfig(first.config, "sweep.json");
  const bool sync = config.learn.update == UpdateMode::kSync;
  if ((!sync && config.learn.update != UpdateMode::kLockstep) || config.stop.seconds ||
      results.scaling == "weak")
    return false;
  constexpr std::array<std::string_view, 13> kIdle = {
      "actors.layout", "actors.pin", "actors.streams", "engine",      "device",
      "server.",       "gpu.",       "checkpoint.",    "tensorboard", "trace.",
      "deadlines.",    "restarts.",  "report_seconds"};
  const auto idle = [&](const std::string& key) {
    return (key == "actors.count" && sync && config.learn.total_envs) ||
           std::ranges::any_of(kIdle,
                               [&](std::string_view start) { return key.starts_with(start); });
  };
  return std::ranges::all_of(UnequalKeys(results), idle) &&
         std::ranges::all_of(points, [&](const Contender& each) {
           return std::ranges::all_of(each.point->settings, [&](const auto& setting) {
             const auto same = first.settings.find(setting.first);
             return idle(setting.first) ||
                    (same != first.settings.end() && same->second == setting.second);
           });
         });
}

// Empty if the points can be ranked by it.
std::string WhyNotByTime(const SweepResults& results, const std::vector<Contender>& points) {
  const std::optional<double> target = points[0].point->target_return;
  if (std::ranges::any_of(points,
                          [&](auto& each) { return each.point->target_return != target; })) {
    return "The points' targets differ";
  }
  if (!target) return "There is no stop.mean_return";
  if (results.parallel > 1) return "The runs shared the machine";
  const bool never = std::ranges::all_of(
      points, [](auto& each) { return std::isinf(each.summary->seconds_to_target->median); });
  return never ? "No point reached the target in more than half its runs" : "";
}

// Among equals the fastest stays first.
Basis Order(const SweepResults& results, std::vector<Contender>& ranked,
            std::vector<std::string>& reasons) {
  if (results.task != "learn" || results.tuned) return Basis::kRate;
  const std::string why = WhyNotByTime(results, ranked);
  if (why.empty()) {
    for (Contender& each : ranked) each.figure = *each.summary->seconds_to_target;
    std::ranges::stable_sort(ranked, {}, [](const auto& each) { return each.figure.median; });
    return Basis::kTime;
  }
  if (ranked.size() > 1 && results.parallel == 1 && LearnAlike(results, ranked)) {
    reasons.emplace_back(
        "The points all learn the same, but for rounding, so this ranks them by rate.");
    return Basis::kRate;
  }
  reasons.push_back(why + ", so this ranks by the final return.");
  for (Contender& each : ranked)
    each.figure = each.summary->final_return.value_or(Estimate{.median = -INFINITY});
  std::ranges::stable_sort(ranked, {}, [](const auto& each) { return -each.figure.median; });
  return Basis::kReturn;
}

std::string Headline(const Contender& best, Basis basis) {
  const Estimate& figure = best.figure;
  if (basis == Basis::kRate)
    return fmt::format("Use {}: {} steps/s.", best.label, Figure(figure.median));
  if (basis == Basis::kTime) {
    return fmt::format("Use {}: it reaches a return of {:g} in {} s ({} of {} runs solved).",
                       best.label, *best.point->target_return, Figure(figure.median),
                       best.summary->solved, figure.count);
  }
  return fmt::format(
      "Use {}: it ends with a return of {}{}.", best.label, Figure(figure.median),
      figure.count > 1 ? fmt::format(" ({} to {})", Figure(figure.low), Figure(figure.high)) : "");
}

}  // namespace

Recommendation Recommend(const SweepResults& results) {
  const std::vector<PointSummary> summaries = Summarise(results);
  std::vector<Contender> ranked = Candidates(results, summaries);
  if (ranked.empty()) return {.headline = "No recommendation: no point has run without failing."};
  const Contender fastest = ranked[0];
  Recommendation made;
  std::vector<std::string>& reasons = made.reasons;
  const Basis basis = Order(results, ranked, reasons);
  const Contender& best = ranked[0];
  made.point = best.index;
  for (const Contender& each : ranked) made.order.push_back(each.index);
  made.command = Command(results, *best.point);
  made.headline = Headline(best, basis);
  if (ranked.size() == 1) {
    reasons.emplace_back("There is no other measured point to compare it with.");
  } else {
    reasons.push_back(Lead(best, ranked[1], basis, "The next best"));
    reasons.push_back(Noise(ranked, basis));
  }
  if (const std::string unequal = DescribeUnequalWork(results); !unequal.empty()) {
    reasons.push_back(unequal);
  }
  if (results.parallel == 1) AddCauses(results, best, reasons);
  if (fastest.index != best.index && results.parallel == 1) {
    reasons.push_back(fmt::format("{} takes the most steps a second, {}, but learns {}.",
                                  fastest.label, Figure(fastest.figure.median),
                                  basis == Basis::kTime ? "later" : "less"));
  }
  if (ranked.size() > 2) reasons.push_back(Lead(best, ranked.back(), basis, "The worst"));
  if (const auto failed =
          std::ranges::count(summaries, PointStatus::kFailed, &PointSummary::status)) {
    reasons.push_back(
        fmt::format("This leaves out {} point{} that failed.", failed, failed == 1 ? "" : "s"));
  }
  if (std::ranges::count(summaries, PointStatus::kPending, &PointSummary::status) > 0) {
    reasons.emplace_back("Samples are still missing, so this may change.");
  }
  return made;
}

std::string ToText(const Recommendation& recommendation) {
  std::string text = recommendation.headline + "\n";
  for (const std::string& reason : recommendation.reasons) text += "  " + reason + "\n";
  if (!recommendation.command.empty()) text += "  $ " + recommendation.command + "\n";
  return text;
}

}  // namespace hogpen
