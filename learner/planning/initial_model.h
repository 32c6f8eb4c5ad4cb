// What a run starts from: the first weights, and the user's files that they came from.
#ifndef HOGPEN_LEARNER_PLANNING_INITIAL_MODEL_H_
#define HOGPEN_LEARNER_PLANNING_INITIAL_MODEL_H_

#include <filesystem>

#include "common/config/config.h"
#include "learner/planning/resolve.h"
#include "models/shared/shared_model.h"

namespace hogpen {

// Its online weights are the seed's, then those of the model's file, then those of `weights`.
SharedModel InitialModel(const Plan& plan);

// The plan's configuration as a run's config.yaml has it. In place of the model's file, the
// initial weights, a pickled environment and a header it names copies beside it, so the folder can
// be moved.
Config KeptConfig(const Plan& plan);

// Writes those copies into `folder`, which exists, and returns KeptConfig.
Config KeepModelFiles(const Plan& plan, const std::filesystem::path& folder);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_PLANNING_INITIAL_MODEL_H_
