// Task `learn` with an algorithm that has a replay. The learner takes its updates.
#ifndef HOGPEN_ACTORS_REPLAY_TASK_H_
#define HOGPEN_ACTORS_REPLAY_TASK_H_

#include <memory>

#include "actors/task.h"
#include "envs/vector_environment.h"

namespace hogpen {

std::unique_ptr<Task> MakeReplayTask(const Config& config, EnvironmentKind environment);

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_REPLAY_TASK_H_
