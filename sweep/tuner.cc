#include "sweep/tuner.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "common/clock.h"
#include "common/error.h"
#include "common/files/output_file.h"
#include "keys/config_keys.h"
#include "keys/config_writer.h"
#include "learner/interrupts.h"
#include "learner/planning/resolve.h"
#include "sweep/measure.h"
#include "sweep/statistics.h"
#include "sweep/sweep_folder.h"
#include "sweep/sweep_plan.h"
#include "sweep/tuning_space.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;

constexpr const char* kBest = "best.yaml";
constexpr double kTrialsInBudget = 80;
// The rest of the budget measures the leaders again, since one sample can be luck.
constexpr double kSearchShare = 0.75;
constexpr size_t kFinalists = 3;
constexpr size_t kFinalSamples = 4;
// The neighbours of a point that is slower than this share of the best are not tried.
constexpr double kPromising = 0.75;

class Tuner {
 public:
  Tuner(const Config& config, const TuneSettings& settings, const fs::path& path,
        const std::function<void(const SweepResults&, size_t)>& on_sample)
      : settings_(settings),
        path_(path),
        on_sample_(on_sample),
        given_(Resolve(config)),
        base_(config),
        space_(given_.config, given_.machine, settings.may_change_learning),
        folder_(path) {
    RequireAbsent(path, {"sweep.json", "samples", "result.json", "report.html", kBest});
    // Left to "auto", these would follow the layout or the engine.
    base_.precision = given_.config.precision;
    if (!space_.held().empty()) {
      base_.actors.count = given_.config.actors.count;
      base_.actors.groups = given_.config.actors.groups;
      base_.learn.overlap = given_.config.learn.overlap;
    }
  }

  TuneOutcome Run() {
    for (std::optional<Candidate> next = space_.start(); next && HasTime(kSearchShare);
         next = NextCandidate()) {
      if (Add(*next)) Sample(configs_.size() - 1);
    }
    for (auto point = NextFinalist(); point && HasTime(1); point = NextFinalist()) Sample(*point);
    return Conclude();
  }

 private:
  bool HasTime(double share) {
    return interrupts_.Received() == 0 && Now() - began_ < share * settings_.seconds;
  }

  // False if it cannot run here.
  bool Add(const Candidate& candidate) {
    tried_.insert(candidate);
    SweepSettings sweep{.points = {{}}, .repeats = 1, .warmup = 0, .parallel = 1, .place = "tune"};
    for (const auto& [key, value] : candidate)
      sweep.points[0].settings.push_back({key, value, "tune"});
    SweepPlan plan;
    try {
      plan = PlanSweep(base_, sweep, given_.machine);
    } catch (const UsageError&) {
      return false;
    }
    // Trials are too short to reach a target.
    plan.results.points[0].target_return.reset();
    if (configs_.empty()) {
      results_ = plan.results;
      results_.tuned = true;
    } else {
      results_.points.push_back(plan.results.points[0]);
    }
    configs_.push_back(*plan.configs[0]);
    return true;
  }

  void Sample(size_t index) {
    PointResult& point = results_.points[index];
    Config trial = configs_[index];
    trial.stop = {.seconds = std::clamp(settings_.seconds / kTrialsInBudget, 0.1, 5.0)};
    if (!trial.learn.decay_steps) trial.learn.schedule.reset();  // It has no last step.
    trial.eval.final_episodes = 1;
    // Filling a replay is far faster than training from it.
    trial.learn.replay.start = 0;
    trial.learn.replay.save = false;
    trial.trace.enabled = false;
    SweepSample sample{.seed = trial.seed, .repeat = static_cast<int>(point.samples.size())};
    sample.folder = fmt::format("samples/{:03}-{}", index + 1, sample.repeat + 1);
    const auto measurement =
        Measure(trial, path_ / sample.folder, gpus_, [&] { return !HasTime(1); });
    fs::remove(path_ / sample.folder / "model.safetensors");
    if (!measurement) return;
    sample.measurement = *measurement;
    point.samples.push_back(sample);
    folder_.Write(results_);
    on_sample_(results_, index);
  }

  // 0 for a point that has failed or was never measured.
  double Rate(size_t index) const {
    std::vector<double> rates;
    for (const SweepSample& sample : results_.points[index].samples) {
      if (!sample.measurement.error.empty()) return 0;
      rates.push_back(sample.measurement.run->steps_per_second);
    }
    return EstimateMedian(rates).value_or(Estimate{}).median;
  }

  // The promising points, fastest first.
  std::vector<size_t> Leaders() const {
    std::vector<size_t> order(configs_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](size_t index) { return Rate(index); });
    const double best = order.empty() ? 0 : Rate(order.front());
    std::erase_if(order, [&](size_t index) { return Rate(index) < kPromising * best; });
    return order;
  }

  std::optional<Candidate> NextCandidate() const {
    for (const size_t leader : Leaders()) {
      for (const Candidate& neighbour : space_.Neighbours(results_.points[leader].settings)) {
        if (!tried_.contains(neighbour)) return neighbour;
      }
    }
    return std::nullopt;
  }

  std::optional<size_t> NextFinalist() const {
    std::vector<size_t> finalists = Leaders();
    finalists.resize(std::min(finalists.size(), kFinalists));
    if (finalists.size() < 2 || Rate(finalists[0]) == 0) return std::nullopt;
    const auto samples = [&](size_t index) { return results_.points[index].samples.size(); };
    const size_t next = std::ranges::min(finalists, {}, samples);
    return samples(next) < kFinalSamples ? std::optional(next) : std::nullopt;
  }

  TuneOutcome Conclude() {
    const std::vector<size_t> leaders = Leaders();
    if (leaders.empty() || Rate(leaders[0]) == 0) {
      const bool failed = !leaders.empty() && !results_.points[0].samples.empty();
      throw RunError(failed ? "every run failed: " + results_.points[0].samples[0].measurement.error
                            : "no run finished in time; give more with --seconds");
    }
    const Config& best = configs_[leaders[0]];
    WritePrivately(path_ / kBest, ToYaml(best));
    // Only the last can have been cut off before its first sample.
    if (results_.points.back().samples.empty()) results_.points.pop_back();
    folder_.Write(results_);

    TuneOutcome outcome{.results = results_,
                        .best = leaders[0],
                        .held = space_.held(),
                        .signal = interrupts_.Received()};
    for (const Key& key : Keys()) {
      const std::string was = key.write(given_.config);
      if (!key.applies(best) || !key.applies(given_.config) || key.write(best) == was) continue;
      const std::string effect = space_.EffectOnLearning(key.path);
      outcome.changes.push_back(
          fmt::format("{}: {} to {}{}{}", key.path, was, key.write(best),
                      effect.empty() ? "" : ". This affects learning: ", effect));
    }
    return outcome;
  }

  double began_ = Now();
  TuneSettings settings_;
  fs::path path_;
  const std::function<void(const SweepResults&, size_t)>& on_sample_;
  Plan given_;
  Config base_;
  TuningSpace space_;
  Interrupts interrupts_;  // Before gpus_, so that any thread of the driver's blocks the signals.
  SweepFolder folder_;
  GpuMonitor gpus_;
  std::set<Candidate> tried_;
  SweepResults results_;
  std::vector<Config> configs_;  // For each point, resolved.
};

}  // namespace

TuneOutcome Tune(const Config& config, const TuneSettings& settings, const fs::path& folder,
                 const std::function<void(const SweepResults&, size_t)>& on_sample) {
  return Tuner(config, settings, folder, on_sample).Run();
}

}  // namespace hogpen
