#include "learner/loop/huge_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/error.h"

namespace hogpen {
namespace {

// Inputs below this do not overflow a model whose weights are of an ordinary size.
constexpr float kHuge = 1e6;

}  // namespace

float LargestMagnitude(std::span<const float> values) {
  return std::ranges::max(values, {}, [](float value) { return std::abs(value); });
}

void BlameHugeValues(float observation, float reward, const ReturnRule& returns) {
  if (std::abs(observation) >= kHuge) {
    throw RunError(fmt::format(
        "an observation of {:g} made the gradient overflow; bound it in the environment, or set "
        "learn.normalize.observations=true",
        observation));
  }
  if (std::min(std::abs(reward), returns.reward_clip) * returns.reward_scale >= kHuge) {
    throw RunError(
        fmt::format("a reward of {:g} made the gradient overflow; set learn.normalize.rewards=true "
                    "or learn.reward_clip",
                    reward));
  }
}

}  // namespace hogpen
