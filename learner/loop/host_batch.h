// A batch in the host's memory, which works through the predictors and trainers of any engine.
#ifndef HOGPEN_LEARNER_LOOP_HOST_BATCH_H_
#define HOGPEN_LEARNER_LOOP_HOST_BATCH_H_

#include <memory>

#include "actors/tasks/task.h"
#include "learner/loop/batch.h"
#include "models/interface/model_interface.h"

namespace hogpen {

std::unique_ptr<Batch> MakeHostBatch(const ActorContext& context, const ModelInterface& interface);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_LOOP_HOST_BATCH_H_
