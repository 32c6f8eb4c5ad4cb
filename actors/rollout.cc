#include "actors/rollout.h"

#include <algorithm>
#include <cmath>

namespace hogpen {

void LambdaReturns(const Rollout& rollout, const LearnSettings& settings,
                   std::span<float> returns) {
  const auto gamma = static_cast<float>(settings.gamma);
  const auto lambda = static_cast<float>(settings.lambda);
  const auto scale = static_cast<float>(settings.reward_scale);
  const auto clip = static_cast<float>(settings.reward_clip.value_or(INFINITY));
  for (int i = rollout.size() - 1; i >= 0; --i) {
    const Outcome& outcome = rollout.transitions[i].outcome;
    const int next = i + rollout.envs;
    float future = outcome.terminated ? 0 : rollout.next_values[i];
    if (!outcome.ended() && next < rollout.size()) future += lambda * (returns[next] - future);
    returns[i] = (scale * std::clamp(outcome.reward, -clip, clip)) + (gamma * future);
  }
}

}  // namespace hogpen
