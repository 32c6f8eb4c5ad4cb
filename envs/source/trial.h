// Finds a header's usual mistakes before a run. It calls the user's code, so it is for a child.
#ifndef HOGPEN_ENVS_SOURCE_TRIAL_H_
#define HOGPEN_ENVS_SOURCE_TRIAL_H_

#include <atomic>

#include "envs/source/header_facts.h"
#include "envs/vector_environment.h"

namespace hogpen {

// Starts a game, and takes a step. `kind` is of these facts, without an identity. `stage` is as in
// ProbeInChild. Throws RunError.
void TryHeader(const HeaderFacts& facts, const EnvironmentKind& kind,
               std::atomic<const char*>& stage);

}  // namespace hogpen

#endif  // HOGPEN_ENVS_SOURCE_TRIAL_H_
