#include "sweep/gpu_host.h"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <utility>

#include "common/error.h"
#include "engines/registry.h"
#include "keys/algorithm_defaults.h"
#include "keys/config_writer.h"
#include "keys/key_lookup.h"
#include "learner/interrupts.h"
#include "learner/planning/resolve_device.h"
#include "learner/planning/suit_defaults.h"
#include "sweep/side_by_side.h"

namespace hogpen {
namespace {

constexpr auto kHostPoll = std::chrono::milliseconds(2);
// The driver's. A gang takes one, as does a run that is in none.
constexpr int kGpuQueues = 32;
// About two for each processor of a large GPU.
constexpr int kMostInGangs = 256;
// A gang's kernels are compiled apart, which fewer runs would not repay.
constexpr int kLeastInGang = 4;
// Operations of one update. A larger one keeps the GPU busy by itself, and may need cuBLASLt.
constexpr double kLargestGangUpdate = 4e9;
// With more, the runs may well wait for their environments, and not for each other's kernels.
constexpr int kMostRivals = 4;
// Starting CUDA, and compiling the kernels if they are new.
constexpr double kWorthStartingSeconds = 10;
// Of timed runs. They compile their kernels while another trains.
constexpr int kMostSettingUp = 8;

bool PlaysOnGpu(const Plan& plan) {
  return plan.loop->placement.environments == Placement::kPlayedOnGpu;
}

int RowsOfUpdate(const Plan& plan) {
  return plan.loop->batch.TrainedRows(static_cast<int>(EnvironmentShare(plan.actors).in_rank));
}

bool SuitsGang(const Plan& plan) {
  return PlaysOnGpu(plan) &&
         RowsOfUpdate(plan) * OperationsPerRow(plan.architecture.training()) <= kLargestGangUpdate;
}

// Runs that agree in these most likely have the same kernels. If not, they form several gangs.
std::string ShapeOf(const Plan& plan) {
  std::string shape;
  for (const char* const key :
       {"env", "model", "device", "learn.algorithm", "learn.optimizer", "learn.precision",
        "learn.total_envs", "learn.rollout", "learn.minibatches", "learn.epochs",
        "learn.replay.batch", "learn.replay.updates_per_step"})
    shape += ValueOf(plan.config, key) + "\n";
  return shape;
}

// Of the driver's queues, the cores or the memory, whichever is scarcest.
double ShareOfMachine(const Plan& plan, int in_gang) {
  constexpr double kActivationBytes = 8;  // With its gradient.
  const Machine& machine = plan.machine;
  const auto [shared, each] = EstimateMemory(plan);
  const double activations = kActivationBytes * RowsOfUpdate(plan) *
                             static_cast<double>(plan.architecture.training().ActivationCount());
  const double memory =
      std::min(static_cast<double>(machine.memory_bytes),
               static_cast<double>(machine.gpu_facts.at(plan.config.device->index).memory_bytes));
  const double cores = PlaysOnGpu(plan) ? 0 : 1.0 * plan.actors.count / machine.cores;
  return std::min(1.0,
                  std::max({1.0 / std::min(kGpuQueues * in_gang, kMostInGangs), cores,
                            2 * (shared + (each * plan.actors.count) + activations) / memory}));
}

}  // namespace

// A process that has threads or CUDA cannot fork.
bool GpuHost::Takes(const Plan& plan) {
  return plan.loop && plan.teams.empty() && plan.actors.on_gpu &&
         plan.actors.layout == LayoutKind::kStreams && plan.config.engine == EngineKind::kFused &&
         !plan.config.trace.enabled && !plan.environment->gpu &&
         (!plan.environment->foreign || plan.EvaluatesOnGpu());
}

int GpuHost::RunsThatFit(const Plan& plan) {
  return RunsOfShare(ShareOfMachine(plan, SuitsGang(plan) ? kMostInGangs : 1));
}

bool GpuHost::TakeOver(Config& config, const Plan& alone, int64_t runs) {
  const Machine& machine = alone.machine;
  if (config.device || alone.config.device->gpu || machine.gpus.empty() || !alone.loop ||
      !alone.teams.empty() || !alone.config.steps_natively || runs < kLeastInGang ||
      static_cast<double>(runs) * CoreSeconds(alone.config, alone.architecture) / machine.cores <
          kWorthStartingSeconds) {
    return false;
  }
  Config moved = config;
  moved.device = DeviceSetting{.gpu = true};
  moved.kept.insert("device");
  std::vector<std::string> chosen(kSuitedKeys.begin(), kSuitedKeys.end());
  chosen.emplace_back("model");
  for (const std::string& path : chosen) {
    const Key& key = *FindKey(path);
    if (config.Settled(path) || !key.applies(alone.config)) continue;
    key.read(moved, YamlValue::ParseArgument(key.write(alone.config), "default", path));
    moved.kept.insert(path);
  }
  try {
    if (const Plan plan = Resolve(moved, machine); !Takes(plan) || !PlaysOnGpu(plan)) return false;
  } catch (const UsageError&) {
    return false;  // The GPU cannot run it.
  }
  config = std::move(moved);
  return true;
}

void GpuHost::Suit(Config& config, const Machine& machine) const {
  if (!config.actors.pin) config.actors.pin = false;
  // A run's actor and its evaluation each poll on a core, if there are enough.
  if (!timed_ && 2 * at_once_ > machine.cores && !config.Settled("gpu.wait"))
    config.gpu.wait = GpuWait::kSleep;
}

void GpuHost::Add(std::shared_ptr<const SharedRun> run, Plan plan, bool resume) {
  waiting_.push_back({std::move(run), std::move(plan), resume});
}

void GpuHost::Poll() {
  if (process_) {
    const std::optional<int> status = process_->Poll();
    if (!status) return;
    process_.reset();
    for (const Job& job : std::exchange(hosted_, {})) {
      if (!interrupted_) job.run->End(kSharedProcess + DescribeExit(*status));
    }
    return;
  }
  if (waiting_.empty()) return;
  hosted_ = std::exchange(waiting_, {});
  ShareOut();
  process_.emplace([this] { return Serve(); });
}

void GpuHost::Interrupt() {
  interrupted_ = true;
  waiting_.clear();
  // It never counts as a second signal, as the terminal's may have reached the process too.
  if (process_) kill(process_->pid(), kCallerGone);
}

void GpuHost::ShareOut() {
  std::map<std::string, std::vector<Job*>> shapes;
  for (Job& job : hosted_) shapes[ShapeOf(job.plan)].push_back(&job);
  for (const auto& [shape, jobs] : shapes) {
    const auto count = static_cast<int>(jobs.size());
    for (Job* const job : jobs) {
      const bool in_gang = !timed_ && count >= kLeastInGang && SuitsGang(job->plan);
      job->share = std::max(ShareOfMachine(job->plan, in_gang ? count : 1), 1.0 / at_once_);
      if (timed_) job->share = std::max(job->share, 1.0 / kMostSettingUp);
      const int runs = RunsOfShare(job->share);
      const int rivals = std::min({runs, static_cast<int>(hosted_.size()), kMostRivals});
      job->sharing = {runs, in_gang, timed_ || in_gang ? 1 : rivals};
    }
  }
}

int GpuHost::Serve() const {
  struct Running {
    const SharedRun* run;
    double share;
    std::jthread thread;
  };

  UseAllGpuQueues();
  LoadEngine(EngineKind::kFused, /*on_gpu=*/true);
  Interrupts interrupts;
  std::mutex turn;
  std::list<Running> running;
  for (auto job = hosted_.begin(); job != hosted_.end() && interrupts.Received() == 0;) {
    running.remove_if([](const Running& each) { return each.run->over(); });
    if (!HasRoom(running, job->share)) {
      std::this_thread::sleep_for(kHostPoll);
      continue;
    }
    const auto train = [&, job] {
      job->run->Train(job->plan,
                      {.resume = job->resume, .interrupts = &interrupts, .sharing = job->sharing},
                      timed_ ? &turn : nullptr);
    };
    running.push_back({job->run.get(), job->share, std::jthread(train)});
    ++job;
  }
  return 0;
}

}  // namespace hogpen
