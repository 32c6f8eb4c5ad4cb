// The only code of this engine that writes shared weights and moments.
//
// Other actors read and write the same floats meanwhile, with no lock. That race is Hogwild's
// design. Each float is aligned and is stored whole, so a reader sees an old value or a new one,
// and the worst outcome is a lost update. objectives/optimizer_rule.h says how a step stays sound.
//
// The compiler vectorises these loops. Where the gradient has always been zero, as in the gaps
// between tensors, weights and moments keep their values.
#include "engines/cpu/kernels/functions.h"

namespace hogpen::cpu::HOGPEN_ISA {
namespace {

template <DescentKind kKind>
void Descend(OptimizerStep step, int64_t size, const float* __restrict gradient,
             float* __restrict weights, float* __restrict first_moment,
             float* __restrict second_moment) {
  for (int64_t i = 0; i < size; ++i) {
    weights[i] -= Descent<kKind>(step, gradient[i], weights[i], first_moment[i], second_moment[i]);
  }
}

}  // namespace

void ApplyUpdate(const Update& update) {
  const Update& u = update;
  auto* descend = Descend<DescentKind::kAdam>;
  if (u.step.kind == DescentKind::kSgd) descend = Descend<DescentKind::kSgd>;
  if (u.step.kind == DescentKind::kRmsProp) descend = Descend<DescentKind::kRmsProp>;
  descend(u.step, u.size, u.gradient, u.weights, u.first_moment, u.second_moment);
}

}  // namespace hogpen::cpu::HOGPEN_ISA
