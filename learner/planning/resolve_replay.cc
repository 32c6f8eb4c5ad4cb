#include "learner/planning/resolve_replay.h"

#include <fmt/format.h>

#include <algorithm>

#include "algorithms/registry.h"
#include "common/spaces/bounds.h"
#include "models/interface/observation_encoder.h"

namespace hogpen {

bool IsBounded(const Space& actions) {
  return std::ranges::all_of(actions.leaves(), [](const Leaf& leaf) {
    return leaf.kind == LeafKind::kBox && std::ranges::count(leaf.scaled, false) == 0;
  });
}

void PrepareReplay(Config& config, const EnvironmentKind& environment) {
  LearnSettings& learn = config.learn;
  const Space& actions = environment.actions;
  if (AlgorithmOf(learn).actions == Algorithm::kBounded && !IsBounded(actions)) {
    const bool only_wide = std::ranges::all_of(actions.leaves(), [](const Leaf& leaf) {
      return leaf.kind == LeafKind::kBox &&
             std::ranges::equal(leaf.low, leaf.high,
                                [](float low, float high) { return high - low <= kWidestRange; });
    });
    config.Refuse(
        "learn.algorithm",
        fmt::format("{} needs continuous actions with both bounds, which {} does not "
                    "have; use learn.algorithm=ppo{}",
                    *learn.algorithm, config.env,
                    only_wide ? ", or learn.scale_actions=true if its very wide bounds are real"
                              : (actions.Is(LeafKind::kDiscrete) ? " or dqn" : "")));
  }
  if (learn.replay.hindsight != Hindsight::kNone && !environment.has_goals) {
    config.Refuse("learn.replay.hindsight",
                  "hindsight needs a Gymnasium environment with goals and compute_reward");
  }
  learn.update = UpdateMode::kSync;
  learn.overlap = false;
  if (!learn.warmup_steps) learn.warmup_steps = 0;
}

void ResolveStack(Config& config, const EnvironmentKind& environment,
                  std::vector<std::string>& notes) {
  const LearnSettings& learn = config.learn;
  const InputSpec input =
      ObservationEncoder(environment.observations, *learn.masks, *learn.normalize.observations)
          .input();
  const auto fits = [&](int64_t frames) {
    return frames == 1 || (input.parts.size() < 2 && ElementCount(input.shape) % frames == 0);
  };
  std::optional<int>& stack = config.learn.replay.stack;
  if (!stack) {
    const Shape& shape = environment.observations.leaves()[0].shape;
    stack = environment.stacks_frames && !shape.empty() &&
                    shape[0] <= ReplaySettings::kMostFrames && fits(shape[0])
                ? static_cast<int>(shape[0])
                : 1;
    if (stack > 1)
      notes.push_back(
          fmt::format("learn.replay.stack: auto found {} frames, and stores each once", *stack));
  }
  if (fits(*stack)) return;
  config.Refuse("learn.replay.stack",
                fmt::format("learn.replay.stack is {}, but the observation is not one array of so "
                            "many frames; use learn.replay.stack=auto",
                            *stack));
}

GoalPlaces GoalsOf(const Config& config, const InputSpec& input) {
  if (config.learn.replay.hindsight == Hindsight::kNone) return {};
  if (input.state > 0) {
    config.Refuse("learn.replay.hindsight",
                  "hindsight cannot train a recurrent model, whose stored state has seen the real "
                  "goal; use a model without memory");
  }
  if (config.learn.replay.priority > 0) {
    config.Refuse("learn.replay.hindsight",
                  "hindsight gives a step many goals, and so no one priority; use "
                  "learn.replay.priority=0");
  }
  GoalPlaces goals;
  for (int64_t offset = 0; const InputPart& part : input.parts) {
    if (part.name == "desired_goal" && part.critic_only)
      config.Refuse("gym.critic_only",
                    "the policy has to see desired_goal; take it out of gym.critic_only");
    if (part.name == "achieved_goal") goals.achieved = offset;
    if (part.name == "desired_goal") goals = {goals.achieved, offset, part.bytes()};
    offset += part.bytes();
  }
  return goals;
}

}  // namespace hogpen
