// Environments that start without holding anyone up.
#ifndef HOGPEN_LEARNER_BACKGROUND_BATCH_H_
#define HOGPEN_LEARNER_BACKGROUND_BATCH_H_

#include <memory>

#include "envs/environment_batch.h"

namespace hogpen {

// Makes the batch on a thread of its own, which lives as long as the batch does. The result is
// Ready() once that is done, and may pass between threads.
std::unique_ptr<EnvironmentBatch> MakeInBackground(const EnvironmentKind& kind,
                                                   const BatchSpec& spec);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_BACKGROUND_BATCH_H_
