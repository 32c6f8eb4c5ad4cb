// From a resolved configuration to the plan of its loop.
#ifndef HOGPEN_LEARNER_PLANNING_PLAN_LOOP_H_
#define HOGPEN_LEARNER_PLANNING_PLAN_LOOP_H_

#include "actors/loop_plan.h"
#include "common/config/config.h"
#include "common/machine/machine.h"
#include "models/interface/model_interface.h"

namespace hogpen {

// The most cores that gain from sharing an update on so many rows: each then has at least as much
// arithmetic as the sharing costs it.
int CoresForUpdate(const Architecture& model, int rows);
// Whether actors can each take a part of a replay's updates, and so may have no environment. The
// device and the layout are resolved.
bool CanShareReplayUpdates(const Config& config);

// Of a replay for this model. The actors are resolved.
ReplayShape ReplayShapeOf(const Config& config, const Distribution& policy, const InputSpec& input);

// It adds the kernels to the placement.
LoopPlan PlanLoop(const Config& config, const Distribution& policy, const Architecture& model,
                  const Machine& machine, Placement placement);

// With the defaults that depend on the optimizer.
OptimizerSettings OptimizerOf(const LearnSettings& learn);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_PLANNING_PLAN_LOOP_H_
