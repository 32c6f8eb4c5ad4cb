// From a `sweep` section to the points that it means on this machine.
#ifndef HOGPEN_SWEEP_SWEEP_PLAN_H_
#define HOGPEN_SWEEP_SWEEP_PLAN_H_

#include <optional>
#include <string>
#include <vector>

#include "common/config/config.h"
#include "common/config/sweep_settings.h"
#include "common/machine/machine.h"
#include "sweep/results.h"

namespace hogpen {

struct SweepPlan {
  SweepResults results;                        // With no samples yet.
  std::vector<std::optional<Config>> configs;  // For each point: resolved, or empty if skipped.
  std::optional<Machine> shares_gpu;           // If runs go to a GpuHost.
};

// Each listed point with each cell of the grid, whose last key changes fastest. Throws UsageError
// if there are too many points, or none that can run. `held` has the configurations of
// a sweep that goes on. If a release with other defaults began it, its points keep their choices.
SweepPlan PlanSweep(const Config& base, const SweepSettings& sweep, const Machine& machine,
                    const std::vector<std::string>& held = {});

// The same for this machine. It may fork, so call it before starting any thread.
SweepPlan PlanSweep(const Config& base, const SweepSettings& sweep,
                    const std::vector<std::string>& held = {});

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_SWEEP_PLAN_H_
