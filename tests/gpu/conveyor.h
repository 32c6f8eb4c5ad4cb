// An environment whose observation is a stack of three frames.
#include "hogpen_env.h"

struct Conveyor {
  static constexpr int kFrame = 4 * 4;
  static constexpr std::array kShape = {3, 4, 4};
  static constexpr int kActions = 2;

  HOGPEN_ANY_DEVICE void Reset(hogpen::Chance& chance) { Push(chance); }
  HOGPEN_ANY_DEVICE hogpen::Outcome Step(int action, hogpen::Chance& chance) {
    const float reward = action == frames[kFrame] / 128 ? 1 : 0;
    Push(chance);
    return {.reward = reward, .terminated = chance.Below(15) == 0, .truncated = ++steps == 9};
  }
  HOGPEN_ANY_DEVICE void Observe(uint8_t* to) const {
    for (const uint8_t pixel : frames) *to++ = pixel;
  }
  HOGPEN_ANY_DEVICE void Push(hogpen::Chance& chance) {
    for (int i = 0; i < 3 * kFrame; ++i)
      frames[i] = i < 2 * kFrame ? frames[i + kFrame] : chance.Below(256);
  }

  std::array<uint8_t, 3 * kFrame> frames{};
  int steps = 0;
};

HOGPEN_ENVIRONMENT(Conveyor)
