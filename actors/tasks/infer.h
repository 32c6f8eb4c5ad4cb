// The `infer` task: batched inference on synthetic frames with values from 0 to 255.
//
// An actor submits a batch, gets logits and baselines back in host memory, and samples an action
// for each frame. Batches rotate through a pool that is too large for the caches. A step is a
// frame.
#ifndef HOGPEN_ACTORS_TASKS_INFER_H_
#define HOGPEN_ACTORS_TASKS_INFER_H_

#include <memory>

#include "actors/tasks/task.h"
#include "common/config/config.h"

namespace hogpen {

std::unique_ptr<Task> MakeInferTask(const Config& config);

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_TASKS_INFER_H_
