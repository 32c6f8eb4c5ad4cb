#include "learner/cautions.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "actors/actor_plan.h"
#include "algorithms/registry.h"

namespace hogpen {

std::vector<std::string> FindCautions(const Plan& plan, const Totals& from, const Totals& to) {
  const LearnSettings& learn = plan.config.learn;
  std::vector<std::string> cautions;
  const bool sync = learn.update == UpdateMode::kSync;
  const EnvironmentShare share(plan.actors);
  const int64_t batch = (sync ? share.in_run : share.most) * learn.rollout;
  const int64_t steps = to.steps - from.steps;
  const int64_t trained = (to.updates - from.updates) * batch / (learn.epochs * learn.minibatches);
  if (to.updates == from.updates && AlgorithmOf(learn).replays) {
    const std::string sooner = learn.demonstrations.source
                                   ? ", or lower learn.demonstrations.steps or learn.replay.start"
                                   : ", or lower learn.replay.start";
    cautions.push_back(
        fmt::format("none of these {} steps was trained on, as the replay was still filling; run "
                    "for longer{}",
                    steps, from.steps == 0 ? sooner : ""));
  } else if (to.updates == from.updates) {
    cautions.push_back(
        fmt::format("none of these {} steps was trained on, as a batch takes {}; run for longer, "
                    "or lower learn.rollout",
                    steps, batch));
  } else if (sync && !plan.loop->replay && std::isinf(plan.loop->batch.kl.limit) &&
             to.restarts > from.restarts && 2 * trained < steps - batch) {
    cautions.push_back(
        fmt::format("only about {} of these {} steps were trained on, as a batch is given up when "
                    "an actor fails",
                    trained, steps));
  }

  return cautions;
}

}  // namespace hogpen
