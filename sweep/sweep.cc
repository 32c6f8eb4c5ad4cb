#include "sweep/sweep.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <memory>
#include <thread>
#include <utility>

#include "common/clock.h"
#include "keys/config_reader.h"
#include "keys/config_writer.h"
#include "learner/interrupts.h"
#include "sweep/forecast.h"
#include "sweep/gpu_monitor.h"
#include "sweep/measure.h"
#include "sweep/sweep_folder.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;

// A run that is being timed is disturbed less often.
constexpr auto kPollAlone = std::chrono::milliseconds(50);
constexpr auto kPollSeveral = std::chrono::milliseconds(10);

struct Job {
  size_t point;
  int64_t seed;
  int repeat;
};

struct Running {
  size_t point;
  SweepSample sample;
  std::unique_ptr<MeasuredRun> run;
};

class Sweeper {
 public:
  Sweeper(const SweepPlan& plan, const fs::path& path, SweepObserver& observer)
      : plan_(plan),
        path_(path),
        observer_(observer),
        folder_(path),
        warm_(plan.configs.size()),
        forecast_(plan.configs.size()) {
    if (plan.shares_gpu) shared_.emplace(*plan.shares_gpu, plan.results.parallel);
    SweepResults planned = plan.results;
    if (!planned.machine.gpus.empty()) planned.machine.versions["driver"] = gpus_.DriverVersion();
    results_ = folder_.Resume(std::move(planned));
    for (size_t point = 0; point < plan.configs.size(); ++point) {
      std::erase_if(results_.points[point].samples, [](const SweepSample& sample) {
        return FailedByCircumstance(sample.measurement);
      });
      Foresee(point);
    }
  }

  SweepOutcome Run() {
    folder_.Write(results_);
    observer_.Starting(results_);
    bool going = true;
    for (int round = 0; going && round < results_.repeats * results_.seeds; ++round)
      going = StartRound(round);
    if (going) AwaitFewerThan(1);
    running_.clear();
    shared_.reset();
    folder_.Write(results_);
    const int signal = interrupts_.Received();
    return {results_, forecast_.lacking() == 0 ? 0 : signal};
  }

 private:
  // These two return false if the sweep was interrupted.
  bool StartRound(int round) {
    for (size_t point = 0; point < plan_.configs.size(); ++point) {
      if (!plan_.configs[point]) continue;
      const Job job{point, plan_.configs[point]->seed + (round % results_.seeds),
                    round / results_.seeds};
      if (Settled(job)) continue;
      if (interrupts_.Received() != 0 || !Start(job) || !AwaitFewerThan(plan_.results.parallel))
        return false;
    }
    return true;
  }

  bool AwaitFewerThan(int count) {
    while (std::ssize(running_) >= count) {
      std::this_thread::sleep_for(plan_.results.parallel > 1 ? kPollSeveral : kPollAlone);
      if (shared_ && interrupts_.Received() == 0) shared_->host.Poll();
      for (Running& each : running_) {
        std::optional<Measurement> measurement = each.run->Poll();
        // A scheduler signals every process of a job, and the run may be the first to react.
        if (!measurement || (!measurement->error.empty() && interrupts_.Received() != 0)) continue;
        each.run.reset();
        each.sample.measurement = *std::move(measurement);
        Keep(each.point, std::move(each.sample));
      }
      std::erase_if(running_, [](const Running& each) { return !each.run; });
      if (!running_.empty() && Cancelled(running_.back().point)) return false;
    }
    return true;
  }

  bool Cancelled(size_t point) {
    SweepProgress now = Progress(point);
    if (now.seconds_left) now.seconds_left = std::max(0.0, *now.seconds_left - (Now() - began_));
    observer_.Measuring(results_, now);
    return interrupts_.Received() != 0;
  }

  void Keep(size_t point, SweepSample sample) {
    // The benchmark tasks' weights mean nothing, and would be most of the folder's size.
    if (plan_.configs[point]->task != TaskKind::kLearn)
      fs::remove(path_ / sample.folder / "model.safetensors");
    results_.points[point].samples.push_back(std::move(sample));
    folder_.Add(results_, point);
    Foresee(point);
    observer_.Measured(results_, Progress(point));
  }

  bool Settled(const Job& job) const {
    return std::ranges::any_of(results_.points[job.point].samples, [&](const SweepSample& taken) {
      return taken.seed == job.seed &&
             (taken.repeat == job.repeat || !taken.measurement.error.empty());
    });
  }

  void Foresee(size_t index) {
    if (!plan_.configs[index]) return;
    Forecast::Point point{.lacking = results_.repeats * results_.seeds, .warm = warm_[index]};
    std::map<int64_t, int> settled;  // Repeats, by seed.
    for (const SweepSample& sample : results_.points[index].samples) {
      ++point.taken;
      point.seconds += sample.measurement.wall_seconds;
      settled[sample.seed] += sample.measurement.error.empty() ? 1 : results_.repeats;
    }
    for (const auto& [seed, count] : settled) point.lacking -= std::min(count, results_.repeats);
    forecast_.Set(index, point);
  }

  SweepProgress Progress(size_t point) const {
    std::optional<double> left = forecast_.SecondsLeft(warmup_cost_);
    if (left) *left /= plan_.results.parallel;
    return {.point = point,
            .done = forecast_.taken(),
            .total = forecast_.taken() + forecast_.lacking(),
            .seconds_left = left};
  }

  // False if the sweep was interrupted.
  bool Start(const Job& job) {
    began_ = Now();
    const SweepSample sample{
        .seed = job.seed,
        .repeat = job.repeat,
        .folder = fmt::format("samples/{:03}-seed{}-{}", job.point + 1, job.seed, job.repeat + 1)};
    const fs::path folder = path_ / sample.folder;
    Config config = *plan_.configs[job.point];
    ApplySetting({"seed", std::to_string(job.seed), config.source}, config);
    if (!warm_[job.point] && results_.warmup_seconds > 0 && plan_.results.parallel == 1) {
      Config brief = config;
      brief.stop = {.seconds = std::max(results_.warmup_seconds, 0.001)};
      // If it fails, the sample will say why.
      if (!Measure(brief, folder, gpus_, [&] { return Cancelled(job.point); })) return false;
      warmup_cost_ = Now() - began_;
    }
    warm_[job.point] = true;
    running_.push_back({job.point, sample,
                        std::make_unique<MeasuredRun>(GivenAsYaml(config), *config.device, folder,
                                                      gpus_, shared_ ? &*shared_ : nullptr)});
    return true;
  }

  const SweepPlan& plan_;
  fs::path path_;
  SweepObserver& observer_;
  Interrupts interrupts_;  // Before gpus_, so that any thread of the driver's blocks the signals.
  SweepFolder folder_;
  GpuMonitor gpus_;
  std::optional<SharedGpu> shared_;
  SweepResults results_;
  std::vector<bool> warm_;
  Forecast forecast_;
  std::vector<Running> running_;
  double began_ = 0;        // When the last sample was started.
  double warmup_cost_ = 0;  // Seconds that the last warm-up took.
};

}  // namespace

SweepOutcome RunSweep(const SweepPlan& plan, const fs::path& folder, SweepObserver& observer) {
  return Sweeper(plan, folder, observer).Run();
}

}  // namespace hogpen
