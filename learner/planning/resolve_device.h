// From `device` to the CPU or one GPU.
#ifndef HOGPEN_LEARNER_PLANNING_RESOLVE_DEVICE_H_
#define HOGPEN_LEARNER_PLANNING_RESOLVE_DEVICE_H_

#include <optional>
#include <string>
#include <vector>

#include "common/config/config.h"
#include "common/machine/machine.h"
#include "envs/vector_environment.h"
#include "models/graph/architecture.h"

namespace hogpen {

// Throws UsageError if the device cannot be had. "auto" takes a GPU that can, for a start.
void ResolveDevice(Config& config, const Machine& machine, std::vector<std::string>& notes);

// For a run that "auto" has put on a GPU: moves it to the CPU if it would end sooner there. The
// algorithm and `stop` are resolved.
void WeighTheGpu(Config& config, const std::optional<EnvironmentKind>& environment,
                 const Architecture& model, const Machine& machine,
                 std::vector<std::string>& notes);

// Has the torch engine run on a GPU that is too old for the fused one.
void ChooseEngineForOldGpu(Config& config, const Machine& machine, std::vector<std::string>& notes);

// About what one core would take over all of the run's updates. Infinite without stop.steps.
double CoreSeconds(const Config& config, const Architecture& model);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_PLANNING_RESOLVE_DEVICE_H_
