#include "objectives/optimizer_rule.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace hogpen {
namespace {

float AdamFloor(double beta1, double beta2) {
  constexpr double kRoomForRounding = 0.99;
  if (beta1 * beta1 >= beta2) return 0;
  return static_cast<float>(kRoomForRounding * (1 - beta2) * (1 - (beta1 * beta1 / beta2)) /
                            ((1 - beta1) * (1 - beta1)));
}

}  // namespace

OptimizerStep PlanStep(const OptimizerSettings& settings, int64_t number, float learning_rate) {
  const auto exponent = static_cast<double>(number);
  const bool decoupled =
      settings.kind == OptimizerKind::kAdamW || settings.kind == OptimizerKind::kMuon;
  const bool adam = decoupled || settings.kind == OptimizerKind::kAdam;
  const DescentKind plain =
      settings.kind == OptimizerKind::kSgd ? DescentKind::kSgd : DescentKind::kRmsProp;
  const double first_correction = adam ? 1 - std::pow(settings.beta1, exponent) : 1;
  const double second_correction = adam ? 1 - std::pow(settings.beta2, exponent) : 1;
  return {
      .kind = adam ? DescentKind::kAdam : plain,
      .learning_rate = learning_rate,
      .step_size = static_cast<float>(learning_rate / first_correction),
      .first_rate = static_cast<float>(1 - settings.beta1),
      .second_rate = static_cast<float>(1 - (adam ? settings.beta2 : settings.alpha)),
      .root_scale = static_cast<float>(1 / std::sqrt(second_correction)),
      // With none, the gaps between tensors would become 0 / 0.
      .epsilon = std::max(static_cast<float>(settings.epsilon), std::numeric_limits<float>::min()),
      .second_floor = adam ? AdamFloor(settings.beta1, settings.beta2) : 0,
      .pull = static_cast<float>(decoupled ? 0 : settings.weight_decay),
      .shrink = static_cast<float>(decoupled ? learning_rate * settings.weight_decay : 0)};
}

}  // namespace hogpen
