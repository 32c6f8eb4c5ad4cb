#include "learner/planning/tasks.h"

#include <stdexcept>

#include "actors/tasks/backprop.h"
#include "actors/tasks/infer.h"
#include "learner/loop/learn.h"

namespace hogpen {

std::unique_ptr<Task> MakeTask(const Config& config,
                               const std::optional<EnvironmentKind>& environment) {
  switch (config.task) {
    case TaskKind::kBackprop:
      return MakeBackpropTask(config);
    case TaskKind::kInfer:
      return MakeInferTask(config);
    case TaskKind::kLearn:
      return MakeLearnTask(config, *environment);
  }
  throw std::logic_error("a task is not registered");
}

}  // namespace hogpen
