// What a learn run does on its GPU: where the environments step, and in what precision it trains.
#ifndef HOGPEN_LEARNER_PLANNING_RESOLVE_PLACEMENT_H_
#define HOGPEN_LEARNER_PLANNING_RESOLVE_PLACEMENT_H_

#include <optional>
#include <string>
#include <vector>

#include "actors/loop_plan.h"
#include "common/config/config.h"
#include "common/machine/machine.h"
#include "envs/vector_environment.h"
#include "models/graph/architecture.h"

namespace hogpen {

// What was left to "auto", before it was resolved.
struct GivenPlacement {
  bool any_device = false;
  bool any_precision = false;
  std::optional<int> actors;
  bool env_device = false;  // Whether that was given.
};

// A GPU run's config.yaml spells out what followed from its device. If an override moves the run to
// the CPU, such keys are "auto" again.
void ForgetTheGpu(Config& config, const Machine& machine, std::vector<std::string>& notes);

// Where the batch and the environments are likely to be, while only the device is resolved.
Placement ForeseePlacement(Config config, const EnvironmentKind& environment,
                           const Architecture& model, const Machine& machine);

// The device, the actors and the engine are resolved. A replay takes so many bytes.
Placement ResolvePlacement(Config& config, const EnvironmentKind& environment,
                           const Architecture& model, const Machine& machine, double replay_bytes,
                           const GivenPlacement& given, std::vector<std::string>& notes);

// The number of actors that a run with that placement should have instead, if any.
std::optional<int> ActorsFor(const Placement& placement, const Config& config,
                             const EnvironmentKind& environment, const Architecture& architecture,
                             const Machine& machine, const GivenPlacement& given);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_PLANNING_RESOLVE_PLACEMENT_H_
