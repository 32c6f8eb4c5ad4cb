#include "sweep/launch.h"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <thread>

#include "common/error.h"
#include "common/files/folder_lock.h"
#include "common/process/child_process.h"
#include "learner/interrupts.h"
#include "learner/planning/initial_model.h"
#include "learner/saving/run_files.h"
#include "sweep/gpu_host.h"
#include "sweep/shared_run.h"
#include "sweep/side_by_side.h"

namespace hogpen {
namespace {

constexpr auto kLaunchPoll = std::chrono::milliseconds(2);

struct Variant {
  Config config;  // Of its runs side by side, apart from the seed.
  bool hosted = false;
  double share = 1;  // Of the machine, that one of its processes takes.
};

class Launcher {
 public:
  Launcher(const std::vector<LaunchedRun>& runs, bool resume, int at_once)
      : runs_(runs), resume_(resume), at_once_(at_once), host_(at_once) {
    const auto wants_gpu = [](const LaunchedRun& run) {
      return !run.config.device || run.config.device->gpu;
    };
    machine_ = UsableMachine(std::ranges::any_of(runs, wants_gpu));
    for (const LaunchedRun& run : runs) {
      // Here a signal still ends the wait, and one refusal serves for all.
      if (resume) AwaitFolder(run.folder, "run");
      if (!resume && std::filesystem::exists(run.folder / kMetricsFile)) {
        throw UsageError(run.folder.string() + " already holds a run" + kChooseAnotherFolder +
                         ", or resume it");
      }
      if (!variants_.contains(run.variant)) Weigh(run);
      shared_.push_back(std::make_shared<SharedRun>(run.folder));
    }
  }

  LaunchOutcome Run(const std::function<void(int)>& on_progress) {
    std::vector<size_t> forked;
    for (size_t index = 0; index < runs_.size(); ++index) {
      if (!VariantOf(index).hosted) {
        forked.push_back(index);
      } else if (std::optional<Plan> plan = Prepare(index)) {
        host_.Add(shared_[index], *std::move(plan), resume_);
      }
    }
    // It has no thread until a signal comes, and nothing is forked after that.
    Interrupts interrupts;
    LaunchOutcome outcome;
    for (auto next = forked.begin(); !children_.empty() || !host_.idle() || next != forked.end();) {
      if (outcome.signal == 0 && interrupts.Received() != 0) {
        outcome.signal = interrupts.Received();
        next = forked.end();
        host_.Interrupt();
        // It never counts as a second signal, as the terminal's may have reached them too.
        for (const Child& child : children_) kill(child.process.pid(), kCallerGone);
      }
      host_.Poll();
      for (; next != forked.end() && HasRoom(children_, VariantOf(*next).share); ++next)
        Fork(*next);
      std::this_thread::sleep_for(kLaunchPoll);
      children_.remove_if([&](Child& child) {
        const std::optional<int> status = child.process.Poll();
        if (status && outcome.signal == 0) child.run.End(DescribeEnding(*status));
        return status.has_value();
      });
      on_progress(static_cast<int>(std::ranges::count_if(shared_, &SharedRun::over)));
    }
    for (const auto& run : shared_) outcome.errors.push_back(run->error());
    return outcome;
  }

 private:
  struct Child {
    Child(const SharedRun& run, double share, const std::function<int()>& body)
        : run(run), share(share), process(body) {}

    const SharedRun& run;
    double share;
    ChildProcess process;
  };

  const Variant& VariantOf(size_t index) const { return variants_.at(runs_[index].variant); }

  void Weigh(const LaunchedRun& run) {
    Variant& variant = variants_[run.variant];
    Config& config = variant.config = run.config;
    Plan plan = Resolve(config, machine_);
    if (!plan.loop) config.Refuse("task", "only runs of task learn are trained together");
    if (GpuHost::TakeOver(config, plan, at_once_)) plan = Resolve(config, machine_);
    variant.hosted = GpuHost::Takes(plan);
    config.actors.count =
        ActorsWhenSharing(config, plan, at_once_, variant.hosted).value_or(plan.actors.count);
    if (!config.actors.pin) config.actors.pin = false;
    if (variant.hosted) host_.Suit(config, machine_);
    variant.share = 1.0 / std::min(at_once_, RunsThatFit(Resolve(config, machine_)));
  }

  // Empty if the run is over already.
  std::optional<Plan> Prepare(size_t index) const {
    const LaunchedRun& run = runs_[index];
    std::optional<Plan> wanted;
    shared_[index]->Attempt([&] {
      Config config = VariantOf(index).config;
      config.seed = run.config.seed;
      if (resume_) PrepareToResume(run.folder, config);
      Plan plan = Resolve(config, machine_);
      if (resume_ && HasFinished(run.folder, KeptConfig(plan))) return shared_[index]->End();
      wanted = std::move(plan);
    });
    return wanted;
  }

  void Fork(size_t index) {
    children_.emplace_back(*shared_[index], VariantOf(index).share, [this, index] {
      if (const std::optional<Plan> plan = Prepare(index))
        shared_[index]->Train(*plan, {.resume = resume_});
      return 0;
    });
  }

  const std::vector<LaunchedRun>& runs_;
  bool resume_;
  int at_once_;
  Machine machine_;
  std::vector<std::shared_ptr<const SharedRun>> shared_;
  std::map<std::string, Variant> variants_;
  GpuHost host_;
  std::list<Child> children_;
};

}  // namespace

LaunchOutcome Launch(const std::vector<LaunchedRun>& runs, bool resume,
                     const std::function<void(int)>& on_progress, std::optional<int> most_at_once) {
  const auto count = static_cast<int>(runs.size());
  return Launcher(runs, resume, std::min(count, most_at_once.value_or(count))).Run(on_progress);
}

}  // namespace hogpen
