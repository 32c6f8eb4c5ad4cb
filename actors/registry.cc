#include "actors/registry.h"

#include <stdexcept>

#include "actors/backprop.h"
#include "actors/infer.h"
#include "actors/learn.h"
#include "actors/replay_task.h"

namespace hogpen {

std::unique_ptr<Task> MakeTask(const Config& config,
                               const std::optional<EnvironmentKind>& environment) {
  switch (config.task) {
    case TaskKind::kBackprop:
      return MakeBackpropTask(config);
    case TaskKind::kInfer:
      return MakeInferTask(config);
    case TaskKind::kLearn:
      return (config.learn.replays() ? MakeReplayTask : MakeLearnTask)(config, *environment);
  }
  throw std::logic_error("a task is not registered");
}

}  // namespace hogpen
