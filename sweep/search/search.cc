#include "sweep/search/search.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <list>
#include <memory>
#include <thread>

#include "common/clock.h"
#include "common/error.h"
#include "common/files/folder_lock.h"
#include "common/files/output_file.h"
#include "learner/interrupts.h"
#include "sweep/measure.h"
#include "sweep/run_curves.h"
#include "sweep/search/population.h"
#include "sweep/search/study.h"
#include "sweep/sweep_folder.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;

constexpr auto kTrialPoll = std::chrono::milliseconds(10);
constexpr size_t kFinalTrials = 3;
// Beyond any trial's, as search.seeds is at most this.
constexpr int kFreshSeedOffset = 1000;
// With the goal seconds_to_target, a run is given up when it has taken so many times the leader's
// longest.
constexpr double kPatience = 3;
// If this many fail before any other ends, the cause is not their settings.
constexpr size_t kMostFailures = 8;
constexpr double kReportsInRun = 40;

// A trial with its current run, or one run of a confirmation.
struct RunningTrial {
  Trial trial;
  bool confirms = false;
  std::unique_ptr<MeasuredRun> run;  // Null once it is over.
  TrialRun record;
  std::optional<CurveReader> curve;  // Until the first run is half done.
};

SearchResults Resume(const fs::path& folder, const SearchPlan& plan) {
  SearchResults planned = plan.EmptyResults();
  if (!fs::exists(folder / kSearchFile)) {
    RequireAbsent(folder, {kBestConfigFile, "trials", "fresh", kPopulationFile, "sweep.json",
                           "metrics.jsonl", "report.html"});
    return planned;
  }
  SearchResults held = ReadSearchResults(folder);
  if (const std::string difference = plan.DescribeDifference(held); !difference.empty()) {
    throw UsageError(folder.string() + " holds a different search: " + difference +
                     kChooseAnotherFolder);
  }
  planned.trials = std::move(held.trials);
  planned.confirmations = std::move(held.confirmations);
  return planned;
}

class Searcher {
 public:
  Searcher(const SearchPlan& plan, const fs::path& folder, SearchObserver& observer)
      : plan_(plan),
        folder_(folder),
        observer_(observer),
        lock_(folder, "search"),
        results_(Resume(folder, plan)),
        study_(plan, results_) {
    if (plan.settings().storage) {
      Join();
    } else {
      failures_ = std::ranges::count(results_.trials, "failed", &Trial::status);
      has_worked_ = failures_ < results_.trials.size();
    }
    if (plan.shares_gpu()) shared_.emplace(plan.machine(), plan.parallel(), plan.timed());
  }

  SearchOutcome Run() {
    Save();
    observer_.Starting(results_);
    const bool whole = TryAll() && Confirm();
    running_.clear();
    shared_.reset();
    study_.Abandon();
    return {results_, whole ? 0 : interrupts_.Received()};
  }

 private:
  void Save() const { WritePrivately(folder_ / kSearchFile, ToJson(results_)); }

  // The storage has every trial that the folder does, and may have later ones.
  void Join() {
    const std::vector<Trial> held = std::exchange(results_.trials, {});
    TakeOthersTrials();
    for (const Trial& trial : held) {
      const auto stored = std::ranges::find(results_.trials, trial.number, &Trial::number);
      if (stored != results_.trials.end() && stored->drawn == trial.drawn) continue;
      throw UsageError(folder_.string() + " holds trials that search.storage lacks" +
                       kChooseAnotherFolder);
    }
  }

  void TakeOthersTrials() {
    while (std::optional<Trial> trial = study_.NextOfOthers()) {
      trial->settings = plan_.SettingsOf(trial->drawn);
      results_.trials.push_back(*std::move(trial));
    }
  }

  // These three return false if the search was interrupted.
  bool TryAll() {
    for (TakeOthersTrials(); std::ssize(results_.trials) + std::ssize(running_) < results_.planned;
         TakeOthersTrials()) {
      RunningTrial& next = running_.emplace_back(RunningTrial{.trial = study_.Ask()});
      next.trial.settings = plan_.SettingsOf(next.trial.drawn);
      Start(next, plan_.resolved().seed);
      if (plan_.settings().prune && !results_.target)
        next.curve.emplace(folder_ / next.record.folder);
      if (!AwaitFewerThan(plan_.parallel())) return false;
    }
    if (!AwaitFewerThan(1)) return false;
    TakeOthersTrials();
    return true;
  }

  bool Confirm() {
    std::vector<const Trial*> finalists = results_.Leaders();
    if (finalists.empty()) throw RunError("no trial finished" + FirstError());
    finalists.resize(std::min(finalists.size(), kFinalTrials));
    const Trial as_given;
    finalists.insert(finalists.begin(), &as_given);
    std::vector<Trial> earlier = std::exchange(results_.confirmations, {});
    for (const Trial* finalist : finalists) {
      const auto known = std::ranges::find(earlier, finalist->number, &Trial::number);
      results_.confirmations.push_back(
          known != earlier.end() ? *known
                                 : Trial{finalist->number, "finished", finalist->settings});
    }
    observer_.Confirming(results_);
    // The times that decide are taken with nothing else on the GPU.
    const bool alone = shared_ && plan_.timed();
    if (alone) shared_.reset();
    for (int i = 0; i < plan_.settings().fresh_seeds; ++i) {
      const int64_t seed = plan_.resolved().seed + kFreshSeedOffset + i;
      for (const Trial& each : results_.confirmations) {
        if (std::ranges::count(each.runs, seed, &TrialRun::seed) > 0) continue;
        Start(running_.emplace_back(RunningTrial{.trial = each, .confirms = true}), seed);
        if (!AwaitFewerThan(alone ? 1 : plan_.parallel())) return false;
      }
    }
    if (!AwaitFewerThan(1)) return false;
    // Of equals the first, so a trial has to beat the configuration as given.
    const Trial& winner = *std::ranges::max_element(
        results_.confirmations, {}, [&](const Trial& each) { return results_.Score(each); });
    WritePrivately(folder_ / kBestConfigFile, plan_.Best(winner));
    results_.winner = winner.number;
    Save();
    return true;
  }

  bool AwaitFewerThan(int count) {
    while (std::ssize(running_) >= count) {
      std::this_thread::sleep_for(kTrialPoll);
      if (shared_ && interrupts_.Received() == 0) shared_->host.Poll();
      for (RunningTrial& each : running_) Watch(each);
      running_.remove_if([](const RunningTrial& each) { return !each.run; });
      if (interrupts_.Received() != 0) return false;
    }
    return true;
  }

  void Start(RunningTrial& each, int64_t seed) {
    each.record = {.seed = seed,
                   .folder = fmt::format("{}/{:03}-seed{}", each.confirms ? "fresh" : "trials",
                                         each.trial.number, seed)};
    each.run = std::make_unique<MeasuredRun>(plan_.Request(each.trial, seed, report_seconds_),
                                             *plan_.resolved().device, folder_ / each.record.folder,
                                             gpus_, shared_ ? &*shared_ : nullptr);
  }

  void Watch(RunningTrial& each) {
    const std::optional<Measurement> measured = each.run->Poll();
    // A scheduler signals every process of a job, and the run may be the first to react.
    if (interrupts_.Received() != 0) return;
    if (measured && !measured->error.empty() && FailedByCircumstance(*measured))
      StopAt(folder_ / each.record.folder, *measured);
    each.record.wall_seconds = each.run->seconds();
    const bool poor = PoorAtHalfway(each) || TooSlow(each);
    if (!measured && !poor) return;
    each.run.reset();
    each.curve.reset();
    if (measured) Record(*measured, each.record);
    if (each.confirms) {
      std::ranges::find(results_.confirmations, each.trial.number, &Trial::number)
          ->runs.push_back(each.record);
      return Save();
    }
    Trial& trial = each.trial;
    trial.runs.push_back(each.record);
    const int runs = static_cast<int>(trial.runs.size());
    if (!each.record.error.empty()) return End(trial, "failed");
    if (!measured) return End(trial, "stopped");
    const bool behind = Report(trial, 2 * runs, results_.Score(trial));
    if (runs == results_.seeds) return End(trial, "finished");
    if (poor || behind) return End(trial, "stopped");
    Start(each, each.record.seed + 1);
  }

  void Record(const Measurement& measured, TrialRun& record) {
    record.error = measured.error;
    if (!measured.error.empty()) return;
    record.mean_return = measured.run->eval_return;
    if (results_.target && record.mean_return >= results_.target)
      record.seconds_to_target = measured.run->seconds;
    report_seconds_ = std::clamp(measured.run->seconds / kReportsInRun, 0.02, 1e3);
  }

  // Returns whether to stop it.
  bool Report(Trial& trial, int step, double score) {
    if (!std::isfinite(score)) return false;
    trial.reports.emplace_back(step, score);
    return study_.Report(trial, step, score) && plan_.settings().prune;
  }

  bool PoorAtHalfway(RunningTrial& each) {
    if (!each.curve) return false;
    const StopSettings& stop = plan_.resolved().stop;
    const std::vector<CurvePoint>& curve = each.curve->Read().training;
    const auto past_half = [&](const CurvePoint& at) {
      return (stop.steps && 2 * at.steps >= *stop.steps) ||
             (stop.seconds && 2 * at.seconds >= *stop.seconds);
    };
    if (curve.empty() || !past_half(curve.back())) return false;
    const double score = std::ranges::find_if(curve, past_half)->mean_return;
    each.curve.reset();
    return Report(each.trial, 1, score);
  }

  bool TooSlow(const RunningTrial& each) const {
    return !each.confirms && plan_.settings().prune && each.record.wall_seconds > longest_seconds_;
  }

  void End(Trial& trial, const char* status) {
    trial.status = status;
    results_.trials.push_back(trial);
    study_.Tell(results_, trial);
    Save();
    observer_.Tried(results_);
    if (trial.status != "failed") has_worked_ = true;
    if (!has_worked_ && ++failures_ == kMostFailures) {
      throw RunError(fmt::format("the first {} trials all failed{}", kMostFailures, FirstError()));
    }
    const std::vector<const Trial*> leaders = results_.Leaders();
    if (!results_.target || leaders.empty() || !results_.Figure(*leaders[0])) return;
    longest_seconds_ =
        kPatience * std::ranges::max(leaders[0]->runs, {}, &TrialRun::wall_seconds).wall_seconds;
  }

  std::string FirstError() const {
    const auto failed = std::ranges::find(results_.trials, "failed", &Trial::status);
    return failed == results_.trials.end() || failed->runs.empty()
               ? ""
               : ": " + failed->runs.back().error;
  }

  const SearchPlan& plan_;
  fs::path folder_;
  SearchObserver& observer_;
  Interrupts interrupts_;  // Before gpus_, so that any thread of the driver's blocks the signals.
  FolderLock lock_;
  GpuMonitor gpus_;
  std::optional<SharedGpu> shared_;
  SearchResults results_;
  Study study_;
  std::list<RunningTrial> running_;
  // Of this host's trials: whether any has not failed, and how many failed before that.
  bool has_worked_ = false;
  size_t failures_ = 0;
  double report_seconds_ = 0.25;
  double longest_seconds_ = INFINITY;  // That a trial's run may take.
};

}  // namespace

std::optional<ConfigFile> FirstTrialOf(const fs::path& folder) {
  std::error_code unreadable;
  if (folder.empty() || !fs::exists(folder / kSearchFile, unreadable)) return std::nullopt;
  const SearchResults held = ReadSearchResults(folder);
  for (const Trial& trial : held.trials) {
    for (const TrialRun& run : trial.runs) {
      const fs::path file = folder / run.folder / "config.yaml";
      if (fs::exists(file, unreadable)) return ReadConfigFile(file, {});
    }
  }
  return std::nullopt;
}

SearchOutcome RunSearch(const SearchPlan& plan, const fs::path& folder, SearchObserver& observer) {
  return Searcher(plan, folder, observer).Run();
}

}  // namespace hogpen
