#include "learner/planning/resolve_demonstrations.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include "actors/actor_plan.h"
#include "algorithms/registry.h"

namespace hogpen {
namespace {

constexpr int64_t kCloningUpdates = 2000;
constexpr int64_t kPrefilledSteps = 10'000;

int64_t AutoTaughtSteps(const Config& config, int64_t recorded) {
  const LearnSettings& learn = config.learn;
  int64_t steps = std::min(recorded > 0 ? recorded : kPrefilledSteps, learn.replay.size);
  if (!Replays(config)) {
    const int64_t batch = EnvironmentShare(ActorPlan(config)).in_run * learn.rollout;
    const int64_t updates = int64_t{learn.minibatches} * learn.epochs;
    steps = std::max(recorded, (kCloningUpdates + updates - 1) / updates * batch);
  }
  return config.stop.steps ? std::clamp<int64_t>(*config.stop.steps / 4, 1, steps) : steps;
}

}  // namespace

void ResolveDemonstrations(Config& config, const EnvironmentKind& environment,
                           std::vector<std::string>& notes) {
  LearnSettings& learn = config.learn;
  auto& [source, steps, value_steps] = learn.demonstrations;
  if (!source) return;
  if (!environment.make_taught) {
    config.Refuse("learn.demonstrations.source",
                  "demonstrations need a Gymnasium environment, which may be a compiled class");
  }
  if (!Replays(config) && !(AlgorithmOf(learn).proximal && learn.update == UpdateMode::kSync)) {
    config.Refuse("learn.demonstrations.source",
                  "only ppo with learn.update=sync, dqn, sac and td3 learn from demonstrations");
  }
  if (!steps) steps = AutoTaughtSteps(config, environment.recorded_steps);
  if (!Replays(config) && !value_steps) value_steps = *steps / 4;
  // Random steps follow, as a critic learns nothing about actions from an expert's alone.
  if (Replays(config) && !config.Settled("learn.replay.start"))
    learn.replay.start = *steps + ReplaySettings().start;
  if (!config.trained.empty()) return;
  notes.push_back(
      Replays(config)
          ? fmt::format("learn.demonstrations: the first {} steps fill the replay", *steps)
          : fmt::format("learn.demonstrations: the first {} steps are cloned, and the next {} "
                        "train only the value",
                        *steps, *value_steps));
  if (*steps < environment.recorded_steps) {
    notes.push_back(fmt::format(
        "learn.demonstrations: {} of the dataset's {} steps are used; raise {} for more", *steps,
        environment.recorded_steps,
        Replays(config) && *steps >= learn.replay.size
            ? "learn.replay.size"
            : "stop.steps or learn.demonstrations.steps"));
  }
}

}  // namespace hogpen
