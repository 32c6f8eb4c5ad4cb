// Stops a value that does not fit where it enters, while its source is still known.
#ifndef HOGPEN_ENVS_VALIDATION_H_
#define HOGPEN_ENVS_VALIDATION_H_

#include "envs/vector_environment.h"

namespace hogpen {

// Both look at the first `count` environments, and throw RunError, naming the environment of the
// vector and the value: one that is not finite or is outside its space, or a mask that allows
// nothing.
void RequireValidObservations(const EnvironmentKind& kind, const StepTables& tables, int count);
// The same after a step, with the rewards and the last observations of truncated episodes.
void RequireValidStep(const EnvironmentKind& kind, const StepTables& tables, int count);

// For a trial of a step: gives each slot that will act some legal action.
void DrawLegalActions(const EnvironmentKind& kind, const StepTables& tables);

}  // namespace hogpen

#endif  // HOGPEN_ENVS_VALIDATION_H_
