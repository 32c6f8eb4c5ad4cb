// Trains runs on a GPU as threads of one forked process. Separate processes would each start CUDA,
// and then only take turns at the card.
//
// Small runs of one shape form a gang, with one kernel for all of them: see gpu/gang.h. Any other
// run has streams of its own.
//
// A process that has CUDA cannot fork, and so cannot plan a run. So each process takes the runs
// that were added before it started, and later runs wait for the next.
#ifndef HOGPEN_SWEEP_GPU_HOST_H_
#define HOGPEN_SWEEP_GPU_HOST_H_

#include <memory>
#include <optional>
#include <vector>

#include "common/process/child_process.h"
#include "learner/planning/resolve.h"
#include "sweep/shared_run.h"

namespace hogpen {

// Use it from a process that may fork. Its destructor kills the runs.
class GpuHost {
 public:
  static bool Takes(const Plan& plan);
  // As many such runs as the GPU, the cores and the memory have room for.
  static int RunsThatFit(const Plan& plan);

  // For one of `runs` with these settings, which `alone` is the plan of. If device: auto keeps it
  // on the CPU but all would end sooner here, this gives `config` the GPU and returns true. The
  // config keeps what `alone` chose, so the run learns the same.
  static bool TakeOver(Config& config, const Plan& alone, int64_t runs);

  // At most `at_once` runs train together, and kernels are planned for that many. `timed` runs are
  // set up side by side, but train one at a time.
  explicit GpuHost(int at_once, bool timed = false) : at_once_(at_once), timed_(timed) {}

  // Before a run's configuration is resolved.
  void Suit(Config& config, const Machine& machine) const;
  void Add(std::shared_ptr<const SharedRun> run, Plan plan, bool resume);
  // Call it many times a second. It starts a process if runs wait, and ends the runs of a process
  // that has died.
  void Poll();
  // The runs that have started save and end, and no others start.
  void Interrupt();
  bool idle() const { return !process_ && waiting_.empty(); }

 private:
  struct Job {
    std::shared_ptr<const SharedRun> run;
    Plan plan;
    bool resume = false;
    double share = 1;  // Of the machine.
    GpuSharing sharing;
  };

  void ShareOut();
  int Serve() const;

  int at_once_;
  bool timed_;
  bool interrupted_ = false;
  std::vector<Job> waiting_;
  std::vector<Job> hosted_;
  std::optional<ChildProcess> process_;
};

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_GPU_HOST_H_
