// From one row of a model's outputs to an action. This happens on the host, with the actor's own
// random stream, so that the draws do not depend on the engine.
#ifndef HOGPEN_ACTORS_ACTION_CHOICE_H_
#define HOGPEN_ACTORS_ACTION_CHOICE_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "common/random.h"

namespace hogpen {

// The first of the largest.
inline int32_t GreedyAction(std::span<const float> values) {
  return static_cast<int32_t>(std::ranges::max_element(values) - values.begin());
}

inline int32_t EpsilonGreedyAction(std::span<const float> values, float epsilon, Random& random) {
  return random.Uniform() < epsilon ? random.Below(static_cast<int>(values.size()))
                                    : GreedyAction(values);
}

// A draw from the softmax of `logits`. `scratch` is as long as they are.
inline int32_t SampleAction(std::span<const float> logits, std::span<float> scratch,
                            Random& random) {
  const float largest = std::ranges::max(logits);
  float total = 0;
  for (size_t i = 0; i < logits.size(); ++i) scratch[i] = total += std::exp(logits[i] - largest);
  const float draw = random.Uniform() * total;
  int32_t action = 0;
  for (size_t i = 0; i + 1 < logits.size(); ++i) action += scratch[i] <= draw;
  return action;
}

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_ACTION_CHOICE_H_
