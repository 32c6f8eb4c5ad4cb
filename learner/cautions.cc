#include "learner/cautions.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "actors/environment_share.h"

namespace hogpen {
namespace {

// Whether the largest value is far out for every feature, and makes up most of one feature's
// variance. `echo` is how many times its square counts in that.
bool HasOutlier(const Moments& moments, double echo) {
  constexpr double kFar = 20;
  const double square = moments.peak * moments.peak;
  bool dominates = false;
  for (int64_t i = 0; i < moments.features(); ++i) {
    if (moments.peak <= kFar * std::hypot(moments.means[i], moments.Deviation(i))) return false;
    dominates =
        dominates || (moments.squares[i] > square / 2 && moments.squares[i] < 2 * echo * square);
  }
  return dominates;
}

}  // namespace

std::vector<std::string> FindCautions(const Plan& plan, const SharedModel& model,
                                      const Totals& from, const Totals& to) {
  const LearnSettings& learn = plan.config.learn;
  std::vector<std::string> cautions;
  if (const int64_t idle = to.steps - learn.decay_steps.value_or(to.steps); idle > 0) {
    cautions.push_back(fmt::format(
        "the learning rate was zero for the last {} steps; raise learn.decay_steps", idle));
  }

  const bool sync = learn.update == UpdateMode::kSync;
  const EnvironmentShare share(plan.config, 0, 0);
  const int64_t batch = (sync ? share.in_run : share.most) * learn.rollout;
  const int64_t steps = to.steps - from.steps;
  const int64_t trained = (to.updates - from.updates) * batch / (learn.epochs * learn.minibatches);
  if (to.updates == from.updates && learn.replays()) {
    cautions.push_back(
        fmt::format("none of these {} steps was trained on, as the replay was still filling; run "
                    "for longer{}",
                    steps, from.steps == 0 ? ", or lower learn.replay.start" : ""));
  } else if (to.updates == from.updates) {
    cautions.push_back(
        fmt::format("none of these {} steps was trained on, as a batch takes {}; run for longer, "
                    "or lower learn.rollout",
                    steps, batch));
  } else if (sync && !learn.target_kl && to.restarts > from.restarts &&
             2 * trained < steps - batch) {
    cautions.push_back(
        fmt::format("only about {} of these {} steps were trained on, as a batch is given up when "
                    "an actor fails",
                    trained, steps));
  }

  if (const Moments seen = model.observation_moments().Sum(); HasOutlier(seen, 1)) {
    cautions.push_back(fmt::format(
        "one observation of {:g} makes up most of the normaliser's variance, which hides the "
        "others "
        "from the model; bound it in the environment, or set learn.normalize.observations=false",
        seen.peak));
  }
  const double echo = 1 / std::max(1e-3, 1 - (learn.gamma * learn.gamma));
  if (const Moments returns = model.return_moments().Sum(); HasOutlier(returns, echo)) {
    cautions.push_back(
        fmt::format("one return of size {:g} makes up most of the normaliser's variance, so other "
                    "rewards count "
                    "for little; if it is no part of the task, set learn.reward_clip",
                    returns.peak));
  }
  return cautions;
}

}  // namespace hogpen
