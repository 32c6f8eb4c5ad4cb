#include "actors/rollout.h"

#include <algorithm>
#include <cmath>

namespace hogpen {
namespace {

// The value rescaling of Pohlen et al. (2018), less its linear term, and stretched so that a small
// value stays as it is: shrinking small gaps between actions loses them in the optimizer's noise.
float Squashed(float value) { return 2 * value / (std::sqrt((2 * std::abs(value)) + 1) + 1); }
float Unsquashed(float output) { return output * (std::abs(output) + 2) / 2; }

}  // namespace

void LambdaReturns(const Rollout& rollout, const LearnSettings& settings,
                   std::span<float> returns) {
  const auto gamma = static_cast<float>(settings.gamma);
  const auto lambda = static_cast<float>(settings.lambda);
  const auto scale = static_cast<float>(settings.reward_scale);
  const auto clip = static_cast<float>(settings.reward_clip.value_or(INFINITY));
  const bool squash = settings.squash_values == true;
  for (int i = rollout.size() - 1; i >= 0; --i) {
    const Outcome& outcome = rollout.transitions[i].outcome;
    const int next = i + rollout.envs;
    float future = outcome.terminated ? 0 : rollout.next_values[i];
    if (squash) future = Unsquashed(future);
    if (!outcome.ended() && next < rollout.size()) future += lambda * (returns[next] - future);
    returns[i] = (scale * std::clamp(outcome.reward, -clip, clip)) + (gamma * future);
  }
  if (squash) std::ranges::transform(returns, returns.begin(), Squashed);
}

}  // namespace hogpen
