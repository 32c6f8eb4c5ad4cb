// The steps of torch.optim's SGD, RMSprop, Adam (Kingma and Ba, 2015), AdamW (Loshchilov and
// Hutter, 2019) and Muon (Jordan et al., 2024), for one weight.
#ifndef HOGPEN_OBJECTIVES_OPTIMIZER_RULE_H_
#define HOGPEN_OBJECTIVES_OPTIMIZER_RULE_H_

#include <cmath>
#include <cstdint>

#include "common/any_device.h"
#include "common/config/model_settings.h"

namespace hogpen {

// How the gradient becomes a change. AdamW is kAdam with a `shrink`. Muon is that too, but for its
// matrices, which take kSgd's step along their orthogonalised momentum.
enum class DescentKind : uint8_t { kSgd, kRmsProp, kAdam };

// All zeros for no step.
struct OptimizerStep {
  HOGPEN_ANY_DEVICE bool taken() const { return epsilon > 0; }

  // As with a learning rate that is so many times as large.
  HOGPEN_ANY_DEVICE void Scale(float factor) {
    learning_rate *= factor;
    step_size *= factor;
    shrink *= factor;
  }

  HOGPEN_ANY_DEVICE OptimizerStep WithoutDecay() const {
    OptimizerStep step = *this;
    step.pull = step.shrink = 0;
    return step;
  }

  // For a matrix of Muon, whose direction is then the gradient.
  HOGPEN_ANY_DEVICE OptimizerStep AlongDirection() const {
    OptimizerStep step = *this;
    step.kind = DescentKind::kSgd;
    step.step_size = learning_rate;
    return step;
  }

  DescentKind kind;
  float learning_rate;
  float step_size;    // The learning rate, over the first moment's bias correction.
  float first_rate;   // 1 - beta1.
  float second_rate;  // 1 - beta2, or 1 - alpha.
  float root_scale;   // One over the square root of the second moment's bias correction.
  float epsilon;
  // Adam's second moment is never below this times the square of its first, by Cauchy-Schwarz, so
  // raising it to that changes nothing in a sequence of steps. But under Hogwild a gradient can
  // reach the first moment and be lost from the second. Where gradients are sparse, the next step
  // would then divide by almost nothing. 0 where there is no such bound.
  float second_floor;
  float pull;    // Weight decay that is added to the gradient.
  float shrink;  // The share of each weight that decoupled weight decay takes.
};

// `number` counts from 1.
OptimizerStep PlanStep(const OptimizerSettings& settings, int64_t number, float learning_rate);

// Updates the moments that kKind has, and returns what to take from the weight. Each moment is read
// once, so a step pairs a gradient with a second moment that includes it, whoever else writes them.
// It is static, as sources that are built for different instruction sets call it.
template <DescentKind kKind>
[[gnu::always_inline]] HOGPEN_ANY_DEVICE static inline float Descent(const OptimizerStep& step,
                                                                     float gradient, float weight,
                                                                     float& first_moment,
                                                                     float& second_moment) {
  // A constant may be infinite, as in an attention mask. It never decays.
  weight = step.pull + step.shrink > 0 ? weight : 0;
  gradient += step.pull * weight;
  float direction = gradient;
  if constexpr (kKind != DescentKind::kSgd) {
    float second =
        ((1 - step.second_rate) * second_moment) + (step.second_rate * gradient * gradient);
    if constexpr (kKind == DescentKind::kAdam) {
      direction = ((1 - step.first_rate) * first_moment) + (step.first_rate * gradient);
      const float least = step.second_floor * direction * direction;
      second = second < least ? least : second;
      first_moment = direction;
    }
    second_moment = second;
    direction /= (__builtin_sqrtf(second) * step.root_scale) + step.epsilon;
  }
  return (step.step_size * direction) + (step.shrink * weight);
}

// Muon's direction for a matrix is Nesterov's momentum, brought near an orthogonal matrix by so
// many Newton-Schulz steps X <- X (kA I + kB G + kC G G), with G = X' X.
struct Muon {
  static constexpr int kSteps = 5;
  static constexpr float kA = 3.4445F;
  static constexpr float kB = -4.775F;
  static constexpr float kC = 2.0315F;
  static constexpr float kLeastNorm = 1e-7F;

  HOGPEN_ANY_DEVICE static float Momentum(float momentum, float gradient, float& moment) {
    const float mean = gradient + (momentum * (moment - gradient));
    moment = mean;
    return gradient + (momentum * (mean - gradient));
  }

  // Makes a step about as long as AdamW's, so that one learning rate serves both (Liu et al.,
  // 2025).
  HOGPEN_ANY_DEVICE static float Scale(int64_t longer_side) {
    return 0.2F * sqrtf(static_cast<float>(longer_side));
  }
};

// What brings weights with that sum of squares to a length of 1. Zeros stay as they are.
HOGPEN_ANY_DEVICE static inline float UnitFactor(float squares) {
  return squares > 1e-16F ? 1 / __builtin_sqrtf(squares) : 1;
}

// What torch.nn.utils.clip_grad_norm_ multiplies a gradient by. A `max_norm` of 0 is no limit.
HOGPEN_ANY_DEVICE static inline float ClippingFactor(float norm, float max_norm) {
  const float factor = max_norm / (norm + 1e-6F);
  return max_norm > 0 && factor < 1 ? factor : 1;
}

}  // namespace hogpen

#endif  // HOGPEN_OBJECTIVES_OPTIMIZER_RULE_H_
