// Two agents pull a crate along a line to a goal. Each can pull only one way, and tires.
#ifndef HOGPEN_EXAMPLES_SOURCE_TUG_H_
#define HOGPEN_EXAMPLES_SOURCE_TUG_H_

#include "hogpen_env.h"

struct Tug {
  using Part = hogpen::SpacePart;
  static constexpr int kSteps = hogpen::Option("steps", 20);

  static constexpr std::array kAgentNames = {"left", "right"};
  static constexpr std::array kObservationParts = {Part::Floats("to_goal", {1}),
                                                   Part::Discrete("tired", 2)};
  static constexpr std::array kActionParts = {Part::Discrete("pull", 2),
                                              Part::Floats("force", {1}, 0, 1)};
  static constexpr std::array kInfoNames = {"distance"};

  HOGPEN_ANY_DEVICE void Reset(hogpen::Chance& chance) { to_goal = chance.Uniform(-3, 3); }

  HOGPEN_ANY_DEVICE void Step(const int64_t* pull, const float* force, hogpen::Chance& /*chance*/,
                              hogpen::Outcome* outcomes) {
    for (int agent = 0; agent < 2; ++agent) {
      tired[agent] = pull[agent] == 1;
      if (tired[agent]) to_goal += agent == 0 ? force[agent] : -force[agent];
    }
    outcomes[0] = outcomes[1] = {.reward = -fabsf(to_goal), .truncated = ++steps == kSteps};
  }

  HOGPEN_ANY_DEVICE void Observe(int agent, float* distance, int64_t* rests) const {
    *distance = to_goal;
    *rests = tired[agent] ? 1 : 0;
  }

  HOGPEN_ANY_DEVICE void ActionMask(int agent, bool* legal) const {
    legal[0] = true;
    legal[1] = !tired[agent];
  }

  HOGPEN_ANY_DEVICE void Info(double* numbers) const { numbers[0] = fabsf(to_goal); }

  float to_goal = 0;
  std::array<bool, 2> tired{};
  int steps = 0;
};

HOGPEN_ENVIRONMENT(Tug)

#endif  // HOGPEN_EXAMPLES_SOURCE_TUG_H_
