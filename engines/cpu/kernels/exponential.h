// The exponential function of a vector, its inverse, and those that follow from it. Each keeps a
// NaN.
#ifndef HOGPEN_ENGINES_CPU_KERNELS_EXPONENTIAL_H_
#define HOGPEN_ENGINES_CPU_KERNELS_EXPONENTIAL_H_

#include "engines/cpu/kernels/simd.h"

namespace hogpen::cpu::HOGPEN_ISA {

inline Vector Clamp(Vector x, float low, float high) {
  x = Broadcast(high) < x ? Broadcast(high) : x;
  return Broadcast(low) > x ? Broadcast(low) : x;
}

// exp(t) + shift, for t from -87 to 88. With a shift of -1 it keeps its relative accuracy near
// zero.
[[gnu::always_inline]] inline Vector ShiftedExp(Vector t, float shift) {
  // t = n ln 2 + r. Adding 1.5 * 2^23 rounds n into the low bits.
  constexpr float kRounder = 0x1.8p23F;
  const Vector shifted = (t * 1.44269504F) + kRounder;
  const Vector n = shifted - kRounder;
  const Vector r = (t - (n * 0.693359375F)) + (n * 2.12194440e-4F);
  const auto power =
      __builtin_bit_cast(Vector, ((__builtin_bit_cast(Integers, shifted) + 127) & 255) << 23);

  // Taylor's series, for |r| up to ln 2 / 2.
  Vector series = (r * (1.0F / 5040)) + (1.0F / 720);
  series = (series * r) + (1.0F / 120);
  series = (series * r) + (1.0F / 24);
  series = (series * r) + (1.0F / 6);
  series = (series * r) + 0.5F;
  series = (series * r * r) + r;
  return (power * series) + (power + shift);
}

inline Vector Exp(Vector x, float shift = 0) { return ShiftedExp(Clamp(x, -87, 88), shift); }

// e / (e + 2) with e = exp(2x) - 1. Beyond the limit it rounds to one.
inline Vector Tanh(Vector x) {
  const Vector e = ShiftedExp(Clamp(x + x, -20, 20), -1);
  return e / (e + 2.0F);
}

// x = m 2^n with m around 1, and log(m) = 2 atanh((m - 1) / (m + 1)). A denormal counts as zero.
inline Vector Log(Vector x) {
  constexpr int32_t kRootOfHalf = 0x3F3504F3;
  const Integers bits = __builtin_bit_cast(Integers, x) - kRootOfHalf;
  const auto m = __builtin_bit_cast(Vector, (bits & 0x7FFFFF) + kRootOfHalf);
  const Vector s = (m - 1.0F) / (m + 1.0F);
  const Vector square = s * s;
  Vector series = (square * (2.0F / 9)) + (2.0F / 7);
  series = (series * square) + (2.0F / 5);
  series = (series * square) + (2.0F / 3);
  series = (series * square) + 2.0F;
  const Vector log = (__builtin_convertvector(bits >> 23, Vector) * 0.693147181F) + (s * series);
  const Vector low = x < 0 ? Broadcast(__builtin_nanf("")) : Broadcast(-__builtin_inff());
  return x < 0x1p-126F ? low : (x < __builtin_inff() ? log : x);
}

inline Vector Sigmoid(Vector x) { return 1.0F / Exp(-x, 1); }

}  // namespace hogpen::cpu::HOGPEN_ISA

#endif  // HOGPEN_ENGINES_CPU_KERNELS_EXPONENTIAL_H_
