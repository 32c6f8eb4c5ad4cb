// The batch of a run whose caller does the learning: each rollout goes to LoopPlan::caller.
#ifndef HOGPEN_LEARNER_LOOP_LENT_BATCH_H_
#define HOGPEN_LEARNER_LOOP_LENT_BATCH_H_

#include <memory>

#include "actors/tasks/task.h"
#include "learner/loop/batch.h"

namespace hogpen {

std::unique_ptr<Batch> MakeLentBatch(const ActorContext& context, const ModelInterface& interface);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_LOOP_LENT_BATCH_H_
