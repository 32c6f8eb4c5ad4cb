// The only code of this engine that writes shared weights and moments.
//
// Other actors read and write the same floats meanwhile, with no lock. That race is Hogwild's
// design. Each float is aligned and is stored whole, so a reader sees an old value or a new one,
// and the worst outcome is a lost update. A step is computed from the moments in registers, never
// from a second read, so it always pairs a gradient with a second moment that includes it.
// Adam's first moment may hold a gradient that the second has lost: see engines/adam_floor.h.
//
// The compiler vectorises these loops. Where the gradient has always been zero, as in the gaps
// between tensors, weights and moments keep their values.
#include "engines/cpu/kernels/functions.h"

namespace hogpen::cpu::HOGPEN_ISA {
namespace {

void Sgd(Update u, const float* __restrict gradient, float* __restrict weights) {
  for (int64_t i = 0; i < u.size; ++i) weights[i] -= u.step_size * gradient[i];
}

void RmsProp(Update u, const float* __restrict gradient, float* __restrict weights,
             float* __restrict second_moment) {
  for (int64_t i = 0; i < u.size; ++i) {
    const float g = gradient[i];
    const float second = ((1 - u.second_rate) * second_moment[i]) + (u.second_rate * g * g);
    second_moment[i] = second;
    weights[i] -= u.step_size * g / (__builtin_sqrtf(second) + u.epsilon);
  }
}

void Adam(Update u, const float* __restrict gradient, float* __restrict weights,
          float* __restrict first_moment, float* __restrict second_moment) {
  for (int64_t i = 0; i < u.size; ++i) {
    const float g = gradient[i];
    const float first = ((1 - u.first_rate) * first_moment[i]) + (u.first_rate * g);
    const float decayed = ((1 - u.second_rate) * second_moment[i]) + (u.second_rate * g * g);
    const float least = u.second_floor * first * first;
    const float second = decayed < least ? least : decayed;
    first_moment[i] = first;
    second_moment[i] = second;
    weights[i] -= u.step_size * first / ((__builtin_sqrtf(second) * u.root_scale) + u.epsilon);
  }
}

}  // namespace

void ApplyUpdate(const Update& update) {
  const Update& u = update;
  switch (u.kind) {
    case OptimizerKind::kSgd:
      return Sgd(u, u.gradient, u.weights);
    case OptimizerKind::kRmsProp:
      return RmsProp(u, u.gradient, u.weights, u.second_moment);
    case OptimizerKind::kAdam:
      return Adam(u, u.gradient, u.weights, u.first_moment, u.second_moment);
  }
}

}  // namespace hogpen::cpu::HOGPEN_ISA
