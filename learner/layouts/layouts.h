// The layouts by name.
#ifndef HOGPEN_LEARNER_LAYOUTS_LAYOUTS_H_
#define HOGPEN_LEARNER_LAYOUTS_LAYOUTS_H_

#include <memory>

#include "common/config/config.h"
#include "learner/layouts/layout.h"

namespace hogpen {

// Throws UsageError, naming the nearest layout that can run, if the chosen one cannot.
void CheckLayout(const Config& config);

std::unique_ptr<Layout> MakeLayout(const RunContext& run);

// Whether an actor that polls keeps no one else from a core.
bool EveryActorHasACore(const ActorPlan& actors, int cores);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_LAYOUTS_LAYOUTS_H_
