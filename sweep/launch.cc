#include "sweep/launch.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <list>
#include <map>
#include <optional>
#include <set>
#include <thread>

#include "common/error.h"
#include "common/files/folder_lock.h"
#include "common/process/child_process.h"
#include "common/process/shared_memory.h"
#include "engines/registry.h"
#include "learner/interrupts.h"
#include "learner/learner.h"
#include "learner/planning/initial_model.h"
#include "learner/saving/run_files.h"
#include "sweep/side_by_side.h"

namespace hogpen {
namespace {

constexpr auto kLaunchPoll = std::chrono::milliseconds(2);
// The driver's queues.
constexpr int kMostStreams = 32;

// A run's line in the memory that the launch shares with its processes.
struct RunLine {
  void Fail(const std::string& why) { error.at(why.copy(error.data(), error.size() - 1)) = 0; }

  std::atomic<bool> over;  // Stored after `error`.
  std::array<char, 1024> error;
};

struct Variant {
  int actors = 1;
  bool on_thread = false;
  double share = 1;  // Of the machine, that one of its runs takes.
};

// A process that has threads or CUDA cannot fork.
bool NeverForks(const Plan& plan) {
  return plan.teams.empty() && plan.actors.on_gpu && plan.actors.layout == LayoutKind::kStreams &&
         plan.config.engine == EngineKind::kFused && !plan.config.trace.enabled &&
         !plan.environment->gpu && (!plan.environment->foreign || plan.EvaluatesOnGpu());
}

// Of the driver's queues, the cores or the memory, whichever is scarcest.
double ShareOnThread(const Plan& plan) {
  const auto [shared, each] = EstimateMemory(plan);
  const Machine& machine = plan.machine;
  const double memory =
      std::min(static_cast<double>(machine.memory_bytes),
               static_cast<double>(machine.gpu_facts.at(plan.config.device->index).memory_bytes));
  const bool plays = plan.loop->placement.environments == Placement::kPlayedOnGpu;
  const double cores = plays ? 0 : 1.0 * plan.actors.count / machine.cores;
  return std::min(1.0, std::max({1.0 / kMostStreams, cores,
                                 2 * (shared + (each * plan.actors.count)) / memory}));
}

// Whether a list of runs that are under way leaves room for one more.
bool HasRoom(const auto& running, double share) {
  constexpr double kRounding = 1e-9;
  for (const auto& each : running) share += each.share;
  return share <= 1 + kRounding;
}

struct RunThread : RunObserver {
  RunThread(std::string variant, double share) : variant(std::move(variant)), share(share) {}
  void Progressed(const Sample& /*sample*/) override { has_started = true; }

  std::string variant;
  double share;
  std::atomic<bool> has_started = false;
  std::atomic<bool> has_ended = false;
  std::jthread thread;
};

class Launcher {
 public:
  Launcher(const std::vector<LaunchedRun>& runs, bool resume)
      : runs_(runs), resume_(resume), lines_(runs.size()) {
    const auto wants_gpu = [](const LaunchedRun& run) {
      return !run.config.device || run.config.device->gpu;
    };
    machine_ = UsableMachine(std::ranges::any_of(runs, wants_gpu));
    for (size_t index = 0; index < runs.size(); ++index) {
      const LaunchedRun& run = runs[index];
      if (!resume && std::filesystem::exists(run.folder / kMetricsFile)) {
        throw UsageError(run.folder.string() + " already holds a run" + kChooseAnotherFolder +
                         ", or resume it");
      }
      if (!variants_.contains(run.variant)) Weigh(run);
      (variants_.at(run.variant).on_thread ? on_threads_ : forked_).push_back(index);
    }
  }

  LaunchOutcome Run(const std::function<void(int)>& on_progress) {
    // It has no thread until a signal comes, and nothing is forked after that.
    Interrupts interrupts;
    if (!on_threads_.empty()) children_.emplace_back(on_threads_, 0, [this] { return Host(); });
    LaunchOutcome outcome;
    for (auto next = forked_.begin();
         !children_.empty() || (next != forked_.end() && outcome.signal == 0);) {
      if (outcome.signal == 0 && interrupts.Received() != 0) {
        outcome.signal = interrupts.Received();
        // It never counts as a second signal, as the terminal's may have reached them too.
        for (const Child& child : children_) kill(child.process.pid(), kCallerGone);
      }
      for (; outcome.signal == 0 && next != forked_.end() && HasRoom(children_, ShareOf(*next));
           ++next) {
        children_.emplace_back(std::vector{*next}, ShareOf(*next), [this, index = *next] {
          RunObserver silent;
          Train(index, Prepare(index), silent, nullptr);
          return 0;
        });
      }
      std::this_thread::sleep_for(kLaunchPoll);
      children_.remove_if([&](Child& child) { return HasEnded(child, outcome.signal); });
      on_progress(static_cast<int>(std::ranges::count_if(
          lines_.items(), [](const RunLine& line) { return line.over.load(); })));
    }
    for (const RunLine& line : lines_.items()) outcome.errors.emplace_back(line.error.data());
    return outcome;
  }

 private:
  struct Child {
    Child(std::vector<size_t> runs, double share, const std::function<int()>& body)
        : runs(std::move(runs)), share(share), process(body) {}

    std::vector<size_t> runs;
    double share;  // Of the machine.
    ChildProcess process;
  };

  void Weigh(const LaunchedRun& run) {
    Config config = run.config;
    Plan plan = Resolve(config, machine_);
    if (!plan.loop) config.Refuse("task", "only runs of task learn are trained together");
    Variant& variant = variants_[run.variant];
    variant.on_thread = NeverForks(plan);
    const auto count = static_cast<int>(runs_.size());
    variant.actors =
        ActorsWhenSharing(config, plan, count, variant.on_thread).value_or(plan.actors.count);
    plan = Resolve(Sharing(run), machine_);
    variant.share = variant.on_thread ? ShareOnThread(plan) : 1.0 / RunsThatFit(plan);
  }

  Config Sharing(const LaunchedRun& run) const {
    Config config = run.config;
    const Variant& variant = variants_.at(run.variant);
    config.actors.count = variant.actors;
    if (!config.actors.pin) config.actors.pin = false;
    // There may be more runs than cores to poll on.
    if (variant.on_thread && !config.Settled("gpu.wait")) config.gpu.wait = GpuWait::kSleep;
    return config;
  }

  double ShareOf(size_t index) const { return variants_.at(runs_[index].variant).share; }

  bool HasEnded(Child& child, int signal) const {
    const std::optional<int> status = child.process.Poll();
    if (!status) return false;
    for (const size_t index : child.runs) {
      if (signal == 0 && !lines_[index].over.exchange(true))
        lines_[index].Fail("its process " + DescribeExit(*status));
    }
    return true;
  }

  // Empty if the run is over already.
  std::optional<Plan> Prepare(size_t index) const {
    const LaunchedRun& run = runs_[index];
    try {
      Config config = Sharing(run);
      if (resume_) PrepareToResume(run.folder, config);
      Plan plan = Resolve(config, machine_);
      if (!resume_ || !HasFinished(run.folder, KeptConfig(plan))) return plan;
    } catch (const std::exception& error) {
      lines_[index].Fail(error.what());
    }
    lines_[index].over = true;
    return std::nullopt;
  }

  void Train(size_t index, const std::optional<Plan>& plan, RunObserver& observer,
             Interrupts* interrupts) const {
    try {
      if (plan)
        hogpen::Run(*plan, runs_[index].folder, observer,
                    {.resume = resume_, .interrupts = interrupts});
    } catch (const std::exception& error) {
      lines_[index].Fail(error.what());
    }
    lines_[index].over = true;
  }

  // The process of the runs on threads.
  int Host() {
    std::vector<std::optional<Plan>> plans;
    plans.reserve(on_threads_.size());
    for (const size_t index : on_threads_) plans.push_back(Prepare(index));
    UseAllGpuQueues();
    LoadEngine(EngineKind::kFused, /*on_gpu=*/true);
    Interrupts interrupts;
    std::list<RunThread> running;
    // A variant's other runs wait for its first to start, and so find their kernels compiled.
    std::set<std::string> compiled;
    for (size_t nth = 0; nth < plans.size() && interrupts.Received() == 0;) {
      running.remove_if([&](const RunThread& each) {
        if (each.has_started || each.has_ended) compiled.insert(each.variant);
        return each.has_ended.load();
      });
      const size_t index = on_threads_[nth];
      const std::string& variant = runs_[index].variant;
      if (!HasRoom(running, ShareOf(index)) ||
          (!compiled.contains(variant) &&
           std::ranges::count(running, variant, &RunThread::variant) > 0)) {
        std::this_thread::sleep_for(kLaunchPoll);
      } else if (std::optional<Plan>& plan = plans[nth++]) {
        RunThread& run = running.emplace_back(variant, ShareOf(index));
        run.thread = std::jthread([&, index, own = &plan, self = &run] {
          Train(index, *own, *self, &interrupts);
          self->has_ended = true;
        });
      }
    }
    return 0;
  }

  const std::vector<LaunchedRun>& runs_;
  bool resume_;
  Machine machine_;
  SharedArray<RunLine> lines_;
  std::map<std::string, Variant> variants_;
  std::vector<size_t> on_threads_;
  std::vector<size_t> forked_;
  std::list<Child> children_;
};

}  // namespace

LaunchOutcome Launch(const std::vector<LaunchedRun>& runs, bool resume,
                     const std::function<void(int)>& on_progress) {
  return Launcher(runs, resume).Run(on_progress);
}

}  // namespace hogpen
