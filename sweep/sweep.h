// Takes the samples that a sweep still lacks.
#ifndef HOGPEN_SWEEP_SWEEP_H_
#define HOGPEN_SWEEP_SWEEP_H_

#include <cstddef>
#include <filesystem>
#include <optional>

#include "sweep/results.h"
#include "sweep/sweep_plan.h"

namespace hogpen {

struct SweepProgress {
  size_t point = 0;  // The one being measured.
  int done = 0;      // Samples, with those of earlier attempts.
  int total = 0;
  std::optional<double> seconds_left;  // Known once there is a sample.
};

class SweepObserver {
 public:
  virtual ~SweepObserver() = default;

  virtual void Starting(const SweepResults& results) = 0;
  // Many times a second while a process runs.
  virtual void Measuring(const SweepResults& results, const SweepProgress& progress) = 0;
  // The point's last sample is new, and saved.
  virtual void Measured(const SweepResults& results, const SweepProgress& progress) = 0;
};

struct SweepOutcome {
  SweepResults results;
  int signal = 0;  // The one that stopped the sweep early, if any.
};

// Goes in rounds of one sample for each point, so that a drift in the machine's speed falls on all
// alike. A seed that has failed at a point is not repeated there, but the samples in `folder` that
// failed by circumstance are taken again. Throws UsageError if `folder` cannot be used for this
// sweep.
SweepOutcome RunSweep(const SweepPlan& plan, const std::filesystem::path& folder,
                      SweepObserver& observer);

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_SWEEP_H_
