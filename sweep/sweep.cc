#include "sweep/sweep.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <utility>

#include "common/clock.h"
#include "learner/interrupts.h"
#include "sweep/gpu_monitor.h"
#include "sweep/measure.h"
#include "sweep/sweep_folder.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;

struct Job {
  size_t point;
  int64_t seed;
  int repeat;
};

class Sweeper {
 public:
  Sweeper(const SweepPlan& plan, const fs::path& path, SweepObserver& observer)
      : plan_(plan), path_(path), observer_(observer), folder_(path), warm_(plan.configs.size()) {
    SweepResults planned = plan.results;
    if (!planned.machine.gpus.empty()) planned.machine.versions["driver"] = gpus_.DriverVersion();
    results_ = folder_.Resume(std::move(planned));
    for (int round = 0; round < results_.repeats * results_.seeds; ++round) {
      for (size_t point = 0; point < plan.configs.size(); ++point) {
        if (!plan.configs[point]) continue;
        jobs_.push_back(
            {point, plan.configs[point]->seed + (round % results_.seeds), round / results_.seeds});
      }
    }
    DropSettledJobs();
  }

  SweepOutcome Run() {
    folder_.Write(results_);
    observer_.Starting(results_);
    while (!jobs_.empty() && interrupts_.Received() == 0) {
      const Job job = jobs_.front();
      std::optional<SweepSample> sample = Take(job);
      if (!sample) break;
      results_.points[job.point].samples.push_back(*std::move(sample));
      folder_.Write(results_);
      DropSettledJobs();
      observer_.Measured(results_, Progress(job.point));
    }
    const int signal = interrupts_.Received();
    return {results_, jobs_.empty() ? 0 : signal};
  }

 private:
  void DropSettledJobs() {
    std::erase_if(jobs_, [this](const Job& job) {
      return std::ranges::any_of(results_.points[job.point].samples, [&](const SweepSample& taken) {
        return taken.seed == job.seed &&
               (taken.repeat == job.repeat || !taken.measurement.error.empty());
      });
    });
  }

  // A point is expected to take as long as it has so far, or else as long as the others have.
  SweepProgress Progress(size_t point) const {
    SweepProgress progress{.point = point};
    std::vector<double> spent;
    double all = 0;
    for (const PointResult& each : results_.points) {
      double& seconds = spent.emplace_back();
      for (const SweepSample& sample : each.samples) seconds += sample.measurement.wall_seconds;
      all += seconds;
      progress.done += static_cast<int>(each.samples.size());
    }
    progress.total = progress.done + static_cast<int>(jobs_.size());
    if (progress.done == 0) return progress;
    std::vector<bool> warm = warm_;
    double left = 0;
    for (const Job& job : jobs_) {
      const size_t taken = results_.points[job.point].samples.size();
      left += taken > 0 ? spent[job.point] / taken : all / progress.done;
      if (!warm[job.point]) left += warmup_cost_;
      warm[job.point] = true;
    }
    progress.seconds_left = left;
    return progress;
  }

  // Empty if the sweep was interrupted.
  std::optional<SweepSample> Take(const Job& job) {
    const double began = Now();
    const SweepProgress before = Progress(job.point);
    const auto cancel = [&] {
      SweepProgress now = before;
      if (now.seconds_left) now.seconds_left = std::max(0.0, *now.seconds_left - (Now() - began));
      observer_.Measuring(results_, now);
      return interrupts_.Received() != 0;
    };
    SweepSample sample{
        .seed = job.seed,
        .repeat = job.repeat,
        .folder = fmt::format("samples/{:03}-seed{}-{}", job.point + 1, job.seed, job.repeat + 1)};
    const fs::path folder = path_ / sample.folder;
    Config config = *plan_.configs[job.point];
    config.seed = job.seed;
    if (!warm_[job.point] && results_.warmup_seconds > 0) {
      Config brief = config;
      brief.stop = {.seconds = std::max(results_.warmup_seconds, 0.001)};
      // If it fails, the sample will say why.
      if (!Measure(brief, folder, gpus_, cancel)) return std::nullopt;
      warmup_cost_ = Now() - began;
    }
    warm_[job.point] = true;
    std::optional<Measurement> measurement = Measure(config, folder, gpus_, cancel);
    if (!measurement) return std::nullopt;
    // The benchmark tasks' weights mean nothing, and would be most of the folder's size.
    if (config.task != TaskKind::kLearn) fs::remove(folder / "model.safetensors");
    sample.measurement = *std::move(measurement);
    return sample;
  }

  const SweepPlan& plan_;
  fs::path path_;
  SweepObserver& observer_;
  Interrupts interrupts_;  // Before gpus_, so that any thread of the driver's blocks the signals.
  SweepFolder folder_;
  GpuMonitor gpus_;
  SweepResults results_;
  std::deque<Job> jobs_;
  std::vector<bool> warm_;
  double warmup_cost_ = 0;  // Seconds that the last warm-up took.
};

}  // namespace

SweepOutcome RunSweep(const SweepPlan& plan, const fs::path& folder, SweepObserver& observer) {
  return Sweeper(plan, folder, observer).Run();
}

}  // namespace hogpen
