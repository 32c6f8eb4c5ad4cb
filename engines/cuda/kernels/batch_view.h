// A DeviceBatch as kernels see it, and how they act in it.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_BATCH_VIEW_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_BATCH_VIEW_H_

#include <cstddef>
#include <cstdint>

#include "common/random.h"
#include "objectives/distribution.h"
#include "objectives/returns.h"

namespace hogpen::fused {

struct ActingTurn {
  int64_t first = 0;  // The number of its first step in the run.
  float epsilon = 0;
};

// The columns and the blocks of observations are those of RolloutColumns. Observations are stored
// as the environments gave them, before any normaliser.
struct BatchView {
  HOGPEN_ANY_DEVICE int64_t Index(int step, int env) const { return (int64_t{step} * envs) + env; }
  HOGPEN_ANY_DEVICE std::byte* Row(int step, int env) const {
    return rows + (Index(step, env) * row_bytes);
  }
  HOGPEN_ANY_DEVICE std::byte* LastRow(int env) const { return Row(steps + 1, env); }
  // The flag that precedes a recurrent state.
  HOGPEN_ANY_DEVICE float* Flag(std::byte* row) const {
    return reinterpret_cast<float*>(row + flag_offset);
  }

  HOGPEN_ANY_DEVICE float Value(const Distribution& policy, const float* outputs,
                                const uint8_t* mask) const {
    return outputs[action_values ? Categorical{outputs, mask, policy.logits}.Mode()
                                 : policy.value_at()];
  }

  // `stream` is the environment's own. `scratch` has a float for each logit.
  HOGPEN_ANY_DEVICE void Choose(const Distribution& policy, const ActingTurn& turn, int step,
                                int env, const Random& stream, const float* outputs,
                                const uint8_t* mask, float* scratch, int32_t* chosen,
                                float* drawn) const {
    Random random = stream.At(turn.first + step);
    if (action_values) {
      *chosen = Categorical{outputs, mask, policy.logits}.EpsilonGreedy(turn.epsilon, random);
      return;
    }
    policy.Sample(outputs, mask, random, scratch, chosen, drawn);
    log_probabilities[Index(step, env)] = policy.LogProbability(outputs, {chosen, drawn, mask});
  }

  // What came of a step.
  HOGPEN_ANY_DEVICE void Record(int step, int env, float reward, Ending ending) const {
    rewards[Index(step, env)] = reward;
    endings[Index(step, env)] = ending;
    if (state > 0 && ending != Ending::kNone) *Flag(Row(step + 1, env)) = 0;
  }

  int envs = 0;
  int steps = 0;
  bool action_values = false;  // Whether the outputs are, and not a policy and a value.
  bool scales_actions = true;  // As Leaf::scaled, for environments on the GPU.
  std::byte* rows = nullptr;
  int64_t row_bytes = 0;
  int64_t flag_offset = 0;
  int state = 0;
  const Random* streams = nullptr;  // For each environment's actions.

  int32_t* choices = nullptr;
  float* samples = nullptr;
  uint8_t* masks = nullptr;
  float* rewards = nullptr;
  Ending* endings = nullptr;
  float* values = nullptr;
  float* next_values = nullptr;
  float* log_probabilities = nullptr;
  float* weights = nullptr;
  float* targets = nullptr;
  float* advantages = nullptr;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_BATCH_VIEW_H_
