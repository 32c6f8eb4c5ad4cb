// The tasks by name.
#ifndef HOGPEN_LEARNER_PLANNING_TASKS_H_
#define HOGPEN_LEARNER_PLANNING_TASKS_H_

#include <memory>
#include <optional>

#include "actors/tasks/task.h"
#include "common/config/config.h"
#include "envs/vector_environment.h"

namespace hogpen {

// Only `learn` has an environment.
std::unique_ptr<Task> MakeTask(const Config& config,
                               const std::optional<EnvironmentKind>& environment);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_PLANNING_TASKS_H_
