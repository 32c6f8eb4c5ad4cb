#include "sweep/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/math/distributions/hypergeometric.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

#include "common/error.h"
#include "keys/choices.h"
#include "keys/config_keys.h"
#include "keys/config_reader.h"
#include "keys/config_writer.h"
#include "sweep/results_json.h"
#include "sweep/summary.h"

namespace hogpen {
namespace {

constexpr double kFalseAlarms = 0.05;
// With more noise than this, a loss of 20% would not show.
constexpr double kBlindMargin = 1 / 0.8;

struct ComparedFigure {
  const char* name;
  bool higher_is_better;
  bool gates;
  std::optional<double> (*read)(const PointResult&, const Measurement&);
};

constexpr std::array<ComparedFigure, 4> kFigures = {{
    {"steps/s", true, true,
     [](const PointResult& /*point*/, const Measurement& sample) -> std::optional<double> {
       return sample.run->steps_per_second;
     }},
    // Of the samples that reached it. JudgeTarget counts the others.
    {"seconds to target", false, true,
     [](const PointResult& point, const Measurement& sample) {
       return ReachedTarget(point, sample) ? std::optional(sample.run->seconds) : std::nullopt;
     }},
    {"p99 us", false, false,
     [](const PointResult& /*point*/, const Measurement& sample) {
       return sample.run->latency_p99_us;
     }},
    {"MiB", false, false,
     [](const PointResult& /*point*/, const Measurement& sample) {
       return sample.memory_bytes ? std::optional(*sample.memory_bytes / (1 << 20)) : std::nullopt;
     }},
}};

struct Logarithms {
  Logarithms(const PointResult& point, const ComparedFigure& figure) {
    std::vector<double> values;
    for (const SweepSample& sample : point.samples) {
      if (!sample.measurement.error.empty()) continue;
      const std::optional<double> value = figure.read(point, sample.measurement);
      if (value > 0) values.push_back(std::log(*value));
    }
    count = static_cast<double>(values.size());
    if (count > 0) mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
    for (const double value : values) squares += (value - mean) * (value - mean);
  }

  double count = 0;
  double mean = 0;
  double squares = 0;
};

Difference Test(const Logarithms& before, const Logarithms& after, const ComparedFigure& figure,
                double chance, double threshold) {
  Difference difference{.figure = figure.name,
                        .gates = figure.gates,
                        .before = std::exp(before.mean),
                        .after = std::exp(after.mean),
                        .verdict = Verdict::kTooFewSamples};
  if (std::min(before.count, after.count) < 2) return difference;
  const double freedom = before.count + after.count - 2;
  const double error = std::sqrt((before.squares + after.squares) / freedom *
                                 ((1 / before.count) + (1 / after.count)));
  const double margin = error * quantile(boost::math::students_t(freedom), 1 - chance);
  const double change = after.mean - before.mean;
  difference.margin = std::exp(margin);
  if (std::abs(change) <= margin) {
    difference.verdict = Verdict::kWithinNoise;
  } else if (std::abs(std::expm1(change)) < threshold) {
    difference.verdict = Verdict::kSmall;
  } else {
    difference.verdict =
        (change > 0) == figure.higher_is_better ? Verdict::kBetter : Verdict::kWorse;
  }
  return difference;
}

std::string FirstError(const PointResult& point) {
  for (const SweepSample& sample : point.samples) {
    if (!sample.measurement.error.empty()) return sample.measurement.error;
  }
  return "";
}

unsigned CountReached(const PointResult& point) {
  return std::ranges::count_if(point.samples, [&](const SweepSample& sample) {
    return ReachedTarget(point, sample.measurement);
  });
}

// A point passes only if it reaches its target, and as often as before. Fisher's exact test tells a
// real loss from bad luck.
void JudgeTarget(const PointResult& before, const PointResult& after, const std::string& label,
                 double chance, Comparison& comparison) {
  if (!after.target_return) return;
  const unsigned was = CountReached(before);
  const unsigned now = CountReached(after);
  const auto tried = static_cast<unsigned>(before.samples.size());
  const auto tries = static_cast<unsigned>(after.samples.size());
  if (now == 0) {
    (was > 0 ? comparison.broken : comparison.undecided)
        .push_back(fmt::format("{} never reached its target of {:g}, {}", label,
                               *after.target_return,
                               was > 0 ? "but did before" : "and did not before"));
  } else if (uint64_t{now} * tried < uint64_t{was} * tries) {
    const boost::math::hypergeometric luck(was + now, tries, tried + tries);
    (cdf(luck, now) < chance ? comparison.broken : comparison.undecided)
        .push_back(fmt::format("{} reached its target in {} of {} runs, but in {} of {} before",
                               label, now, tries, was, tried));
  }
}

// Notes each key in which the two were configured differently, once.
void NoteSettings(const PointResult& before, const PointResult& after,
                  std::vector<std::string>& notes) {
  if (before.config == after.config) return;
  const Config a = ParseConfig(before.config, "the first");
  const Config b = ParseConfig(after.config, "the second");
  if (a.task != b.task) throw UsageError("the two ran different tasks, whose steps do not compare");
  for (const Key& key : Keys()) {
    if (!key.applies(a) || !key.applies(b) || key.write(a) == key.write(b)) continue;
    const std::string note =
        key.path + " differs: " + ValueOf(a, key.path) + ", then " + ValueOf(b, key.path);
    if (std::ranges::count(notes, note) == 0) notes.push_back(note);
  }
}

const PointResult* Twin(const PointResult& point, const SweepResults& others) {
  const auto found = std::ranges::find_if(others.points, [&](const PointResult& other) {
    return other.name == point.name && other.settings == point.settings && !other.samples.empty();
  });
  return found == others.points.end() ? nullptr : &*found;
}

}  // namespace

bool Comparison::Regressed() const {
  return !broken.empty() || std::ranges::any_of(differences, [](const Difference& difference) {
    return difference.gates && difference.verdict == Verdict::kWorse;
  });
}

Comparison Compare(const SweepResults& before, const SweepResults& after, double threshold) {
  Comparison comparison;
  if (before.machine.cpu != after.machine.cpu || before.machine.cores != after.machine.cores ||
      before.machine.gpus != after.machine.gpus) {
    comparison.notes.emplace_back("the two were measured on different machines");
  }
  std::vector<std::pair<const PointResult*, const PointResult*>> pairs;
  int gates = 0;
  for (const PointResult& point : before.points) {
    if (point.samples.empty()) continue;
    if (const PointResult* twin = Twin(point, after)) {
      pairs.emplace_back(&point, twin);
      // The rate; with a target, also the time to it and how often it is reached.
      gates += point.target_return ? 3 : 1;
    } else {
      comparison.undecided.push_back("only the first has " + Label(point, before.label_keys));
    }
  }
  if (pairs.empty()) throw UsageError("the two have no measured point in common");
  for (const PointResult& point : after.points) {
    if (point.samples.empty() || Twin(point, before) != nullptr) continue;
    comparison.notes.push_back("only the second has " + Label(point, after.label_keys));
  }

  for (const auto& [first, second] : pairs) {
    const std::string label = Label(*first, before.label_keys);
    NoteSettings(*first, *second, comparison.notes);
    if (FirstError(*first).empty() && !FirstError(*second).empty()) {
      comparison.broken.push_back(label + ": " + FirstError(*second));
    } else if (std::ranges::none_of(second->samples, [](const SweepSample& sample) {
                 return sample.measurement.error.empty();
               })) {
      comparison.undecided.push_back(label + " fails in both: " + FirstError(*second));
    } else {
      JudgeTarget(*first, *second, label, kFalseAlarms / gates, comparison);
    }
    for (const ComparedFigure& figure : kFigures) {
      const Logarithms a(*first, figure);
      const Logarithms b(*second, figure);
      if (a.count == 0 || b.count == 0) continue;
      comparison.differences.push_back(Test(a, b, figure, kFalseAlarms / gates, threshold));
      Difference& difference = comparison.differences.back();
      difference.point = label;
      const bool blind =
          difference.verdict == Verdict::kTooFewSamples ||
          (difference.verdict == Verdict::kWithinNoise && difference.margin > kBlindMargin);
      // Learning varies too much between seeds to hold its time to this.
      if (blind && &figure == &kFigures.front()) {
        comparison.undecided.push_back(label +
                                       " has too few samples for its noise; raise sweep.repeats, "
                                       "or for runs lower report_seconds");
      }
    }
  }
  return comparison;
}

SweepResults ReadSamples(const std::filesystem::path& folder) {
  std::error_code ignored;
  if (std::filesystem::exists(folder / "sweep.json", ignored)) return ReadSweepResults(folder);
  if (!std::filesystem::exists(folder / "result.json", ignored)) {
    throw UsageError(folder.string() + " has no sweep.json or result.json; give the folder of a " +
                     "sweep or of a run that has ended");
  }
  const RunFigures run = ReadRunFigures(folder);
  std::vector<double> rates = ReadIntervalRates(folder);
  // The last interval is cut short, and has the actors' stopping in it.
  if (!rates.empty()) rates.pop_back();
  if (rates.empty()) rates.push_back(run.steps_per_second);
  const Config config = AsLaunched(ReadConfigFile(folder / "config.yaml", {}));
  PointResult point{
      .name = "run", .config = ToYaml(config), .target_return = config.stop.mean_return};
  for (const double rate : rates) {
    const RunFigures interval{.steps_per_second = rate, .eval_return = run.eval_return};
    point.samples.push_back(
        {.measurement = {.error = run.status == "failed" ? run.reason : "", .run = interval}});
  }
  return {.machine = ReadRunMachine(folder), .points = {point}};
}

}  // namespace hogpen
