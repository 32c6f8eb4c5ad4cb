// The `learn` task with asynchronous Q(lambda).
//
// An actor steps its environments epsilon-greedily for one rollout, turns the rewards into lambda
// returns, and trains the chosen actions' values toward them. There is no replay buffer. If
// stop.steps cuts the last rollout short, its steps are taken but not trained on.
#ifndef HOGPEN_ACTORS_Q_LAMBDA_H_
#define HOGPEN_ACTORS_Q_LAMBDA_H_

#include <memory>

#include "actors/task.h"
#include "common/config.h"
#include "envs/environment.h"

namespace hogpen {

std::unique_ptr<Task> MakeQLambdaTask(const LearnSettings& settings, EnvironmentKind environment);

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_Q_LAMBDA_H_
