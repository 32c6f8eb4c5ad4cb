// Lambda returns, and the advantages that follow from them.
//
// A return less its state's value is the generalised advantage estimate (Schulman et al., 2016). As
// in Peng's Q(lambda), exploratory actions do not cut a return. With importance weights the targets
// are those of V-trace (Espeholt et al., 2018).
#ifndef HOGPEN_OBJECTIVES_RETURNS_H_
#define HOGPEN_OBJECTIVES_RETURNS_H_

#include <cmath>
#include <cstdint>

#include "common/any_device.h"

namespace hogpen {

enum class Ending : uint8_t {
  kNone,
  kTerminated,  // Nothing follows.
  kTruncated,   // The next value stands for what would have followed.
  kPending,     // No step to learn from: no action, a past opponent's, or one with no outcome yet.
};

// Termination wins.
HOGPEN_ANY_DEVICE inline Ending EndingOf(bool terminated, bool truncated) {
  return terminated ? Ending::kTerminated : (truncated ? Ending::kTruncated : Ending::kNone);
}

struct ReturnRule {
  float gamma = 1;
  float lambda = 1;
  float reward_scale = 1;
  float reward_clip = INFINITY;  // Before the scale.
  bool squash = false;           // Whether values and targets are Squashed.
};

// Each array has step t of environment n at t * envs + n.
struct Trajectories {
  int steps = 0;
  int envs = 0;
  const float* rewards = nullptr;
  const Ending* endings = nullptr;
  const float* values = nullptr;
  // Of the state that a step led to: where it ended an episode, the last of that episode.
  const float* next_values = nullptr;
  // min(1, the action's probability now / when it was taken). Null if the policy is the same.
  const float* weights = nullptr;
  // Whether the values, which then have a step more, replace the next values within an episode.
  bool relinks = false;
  float* targets = nullptr;
  float* advantages = nullptr;
};

// The value rescaling of Pohlen et al. (2018), less its linear term, and stretched so that a small
// value stays as it is: shrinking small gaps between actions loses them in the optimizer's noise.
HOGPEN_ANY_DEVICE inline float Squashed(float value) {
  return 2 * value / (sqrtf((2 * fabsf(value)) + 1) + 1);
}
HOGPEN_ANY_DEVICE inline float Unsquashed(float output) { return output * (fabsf(output) + 2) / 2; }

HOGPEN_ANY_DEVICE inline float ClippedReward(float reward, float clip) {
  return reward > clip ? clip : (reward < -clip ? -clip : reward);
}

// Writes the targets and advantages of one environment.
HOGPEN_ANY_DEVICE inline void LambdaReturns(const ReturnRule& rule, const Trajectories& rollout,
                                            int env) {
  float later = 0;  // The next step's target, unsquashed.
  bool has_later = false;
  for (int t = rollout.steps - 1; t >= 0; --t) {
    const int64_t i = (int64_t{t} * rollout.envs) + env;
    const Ending ending = rollout.endings[i];
    if (ending == Ending::kPending) {
      rollout.targets[i] = rollout.values[i];
      rollout.advantages[i] = 0;
      continue;
    }
    float future = ending == Ending::kTerminated ? 0 : rollout.next_values[i];
    if (rollout.relinks && ending == Ending::kNone) future = rollout.values[i + rollout.envs];
    if (rule.squash) future = Unsquashed(future);
    if (ending == Ending::kNone && has_later) future += rule.lambda * (later - future);
    has_later = true;
    later = (rule.reward_scale * ClippedReward(rollout.rewards[i], rule.reward_clip)) +
            (rule.gamma * future);
    rollout.targets[i] = rule.squash ? Squashed(later) : later;
    rollout.advantages[i] = rollout.targets[i] - rollout.values[i];
    if (rollout.weights == nullptr) continue;
    later = rollout.targets[i] = rollout.values[i] + (rollout.weights[i] * rollout.advantages[i]);
  }
}

}  // namespace hogpen

#endif  // HOGPEN_OBJECTIVES_RETURNS_H_
