// The tasks by name.
#ifndef HOGPEN_ACTORS_REGISTRY_H_
#define HOGPEN_ACTORS_REGISTRY_H_

#include <memory>

#include "actors/task.h"
#include "common/config.h"

namespace hogpen {

// Throws UsageError if the task's settings name something that does not exist.
std::unique_ptr<Task> MakeTask(const Config& config);

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_REGISTRY_H_
