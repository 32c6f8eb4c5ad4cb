#include "actors/registry.h"

#include <stdexcept>

#include "actors/backprop.h"
#include "actors/infer.h"
#include "actors/q_lambda.h"
#include "envs/registry.h"

namespace hogpen {

std::unique_ptr<Task> MakeTask(const Config& config) {
  switch (config.task) {
    case TaskKind::kBackprop:
      return MakeBackpropTask(config);
    case TaskKind::kInfer:
      return MakeInferTask(config);
    case TaskKind::kLearn:
      return MakeQLambdaTask(config.learn, FindEnvironment(config));
  }
  throw std::logic_error("a task is not registered");
}

}  // namespace hogpen
