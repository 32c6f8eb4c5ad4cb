#include "actors/huge_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/error.h"

namespace hogpen {
namespace {

// Inputs below this do not overflow a model whose weights are of an ordinary size.
constexpr float kHuge = 1e6;

}  // namespace

void BlameHugeValues(float observation, float reward, float reward_scale,
                     const LearnSettings& settings) {
  if (std::abs(observation) >= kHuge) {
    throw RunError(fmt::format(
        "an observation of {:g} made the gradient overflow; bound it in the environment, or set "
        "learn.normalize.observations=true",
        observation));
  }
  const double clipped =
      std::min<double>(std::abs(reward), settings.reward_clip.value_or(INFINITY));
  if (clipped * settings.reward_scale * reward_scale >= kHuge) {
    throw RunError(
        fmt::format("a reward of {:g} made the gradient overflow; set learn.normalize.rewards=true "
                    "or learn.reward_clip",
                    reward));
  }
}

}  // namespace hogpen
