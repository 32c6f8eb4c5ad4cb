#include "actors/rollout.h"

namespace hogpen {

void LambdaReturns(const Rollout& rollout, const LearnSettings& settings,
                   std::span<float> returns) {
  const auto gamma = static_cast<float>(settings.gamma);
  const auto lambda = static_cast<float>(settings.lambda);
  const auto scale = static_cast<float>(settings.reward_scale);
  for (int i = rollout.size() - 1; i >= 0; --i) {
    const Outcome& outcome = rollout.transitions[i].outcome;
    const int next = i + rollout.envs;
    float future = outcome.terminated ? 0 : rollout.next_values[i];
    if (!outcome.ended() && next < rollout.size()) future += lambda * (returns[next] - future);
    returns[i] = (scale * outcome.reward) + (gamma * future);
  }
}

}  // namespace hogpen
