// Carries a run out: owns the shared model, starts and watches the actors, and writes the folder.
#ifndef HOGPEN_LEARNER_LEARNER_H_
#define HOGPEN_LEARNER_LEARNER_H_

#include <filesystem>
#include <memory>
#include <string>

#include "common/clock.h"
#include "engines/engine.h"
#include "learner/planning/resolve.h"
#include "learner/progress.h"
#include "learner/saving/resume.h"

namespace hogpen {

class Interrupts;
class RankGroup;

// Hears about a run, on the thread that called Run.
class RunObserver {
 public:
  RunObserver() = default;
  RunObserver(const RunObserver&) = delete;
  RunObserver& operator=(const RunObserver&) = delete;
  virtual ~RunObserver() = default;

  virtual void Starting(const Resumption& /*from*/) {}  // The folder has been claimed.
  virtual void Progressed(const Sample& /*sample*/) {}  // Many times a second.
  virtual void Evaluated(const Evaluation& /*evaluation*/) {}
  // Many times a second during the final evaluation, which has taken `seconds`.
  virtual void Finishing(const GamesProgress& /*progress*/, double /*seconds*/) {}
  virtual void Restarted(const Restart& /*restart*/) {}

  // The rest is for runs that share a process.
  virtual bool WantsStop() { return false; }
  // Before any actor exists. The engine lives until Saved has returned.
  virtual void Launching(Engine& /*engine*/) {}
  // The run is set up, and trains when this returns.
  virtual void Ready() {}
  // Training is over, and the final evaluation begins when this returns.
  virtual void Saved(const RunResult& /*so_far*/) {}
};

struct RunOptions {
  bool resume = false;         // Go on with the run in the folder, if there is one.
  double launched_at = Now();  // When start-up began.
  // For a plan of several ranks, of which only the first evaluates and has a folder.
  std::shared_ptr<RankGroup> ranks;
  // For one of several runs on the threads of a process, whose layout does not fork.
  Interrupts* interrupts = nullptr;
  GpuSharing sharing;
};

// By default the driver has eight queues, and streams that share one wait for each other. Call it
// before the process has threads or CUDA.
void UseAllGpuQueues();

// Call it from a process that may fork (see common/process/child_process.h). After a run with the
// torch engine or on a GPU, the process no longer may.
//
// Once the folder is claimed, failures and interrupts end up in the result, and in the
// folder as far as it can be written.
RunResult Run(const Plan& plan, const std::filesystem::path& folder, RunObserver& observer,
              const RunOptions& options = {});

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_LEARNER_H_
