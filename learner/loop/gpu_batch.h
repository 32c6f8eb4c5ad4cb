// A batch that stays on the GPU, where all of an iteration's updates are submitted at once.
#ifndef HOGPEN_LEARNER_LOOP_GPU_BATCH_H_
#define HOGPEN_LEARNER_LOOP_GPU_BATCH_H_

#include <memory>

#include "actors/tasks/task.h"
#include "envs/vector_environment.h"
#include "learner/loop/batch.h"
#include "learner/loop/device_learner.h"
#include "models/interface/model_interface.h"

namespace hogpen {

std::unique_ptr<Batch> MakeGpuBatch(const ActorContext& context, const EnvironmentKind& kind,
                                    const ModelInterface& interface);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_LOOP_GPU_BATCH_H_
