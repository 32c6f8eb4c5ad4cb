// One of the open doors pays. All are shut once the time is up, and at the step `shut_at`.
#include "hogpen_env.h"

struct Doors {
  static constexpr int kShutAt = hogpen::Option("shut_at", 5);
  static constexpr std::array kShape = {2};
  static constexpr int kActions = 4;

  HOGPEN_ANY_DEVICE void Reset(hogpen::Chance& chance) { shut = chance.Below(4); }
  HOGPEN_ANY_DEVICE hogpen::Outcome Step(int action, hogpen::Chance& chance) {
    const float reward = action == shut ? NAN : (action == (shut + 1) % 4 ? 1.0F : 0.0F);
    Reset(chance);
    return {.reward = reward, .terminated = chance.Below(9) == 0, .truncated = ++steps == 5};
  }
  HOGPEN_ANY_DEVICE void Observe(float* to) const {
    to[0] = static_cast<float>(shut);
    to[1] = static_cast<float>(steps);
  }
  HOGPEN_ANY_DEVICE void ActionMask(bool* legal) const {
    for (int i = 0; i < 4; ++i) legal[i] = i != shut && steps != kShutAt;
  }

  int shut = 0;
  int steps = 0;
};

HOGPEN_ENVIRONMENT(Doors)
