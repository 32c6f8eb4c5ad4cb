// Two agents take turns to take one or two sticks, and whoever takes the last one wins.
#include "hogpen_env.h"

struct Nim {
  static constexpr std::array kAgentNames = {"first", "second"};
  static constexpr std::array kObservationParts = {hogpen::SpacePart::Discrete("", 9)};
  static constexpr int kActions = 2;
  static constexpr std::array kInfoNames = {"sticks"};

  void Reset(hogpen::Chance& chance) { sticks = std::array{4, 5, 7, 8}[chance.Below(4)]; }
  void Step(const int64_t* actions, hogpen::Chance& /*chance*/, hogpen::Outcome* outcomes) {
    sticks -= 1 + static_cast<int>(actions[mover]);
    if (sticks == 0) {
      outcomes[mover] = {.reward = 1, .terminated = true};
      outcomes[1 - mover] = {.reward = -1, .terminated = true};
    }
    mover = 1 - mover;
  }
  bool Acts(int agent) const { return agent == mover; }
  void Observe(int /*agent*/, int64_t* to) const { *to = sticks; }
  void ActionMask(int /*agent*/, bool* legal) const {
    legal[0] = true;
    legal[1] = sticks > 1;
  }
  void Info(double* numbers) const { *numbers = sticks; }

  int sticks = 0;
  int mover = 0;
};

HOGPEN_ENVIRONMENT(Nim)
