// The vector type of one build of the kernels. defs.bzl defines HOGPEN_ISA and HOGPEN_LANES.
//
// The linker keeps one copy of an inline function, whichever flags built it. Kernel sources
// therefore define everything in the namespace HOGPEN_ISA, and call no inline function or template
// from outside it, the standard library's included.
#ifndef HOGPEN_ENGINES_CPU_KERNELS_SIMD_H_
#define HOGPEN_ENGINES_CPU_KERNELS_SIMD_H_

#include <cstdint>

#include "engines/cpu/kernels/kernels.h"

namespace hogpen::cpu::HOGPEN_ISA {

inline constexpr int kLanes = HOGPEN_LANES;
inline constexpr int kRegisters = kLanes == 16 ? 32 : 16;
inline constexpr int kPanelVectors = kRegisters / 8;
inline constexpr int kPanel = kPanelVectors * kLanes;
static_assert(kLanes <= kSlack);

using Vector = float __attribute__((vector_size(kLanes * sizeof(float))));
using Integers = int32_t __attribute__((vector_size(kLanes * sizeof(float))));
using Quad = float __attribute__((vector_size(4 * sizeof(float))));

inline int64_t Min(int64_t a, int64_t b) { return a < b ? a : b; }
inline int64_t Max(int64_t a, int64_t b) { return a < b ? b : a; }
inline int64_t CeilDivide(int64_t a, int64_t b) { return (a + b - 1) / b; }

template <typename V = Vector>
inline V Load(const float* from) {
  V value;
  __builtin_memcpy(&value, from, sizeof(value));
  return value;
}

template <typename V>
inline void Store(V value, float* to) {
  __builtin_memcpy(to, &value, sizeof(value));
}

inline Vector Broadcast(float value) { return value - Vector{}; }

// A mask of the first `count` lanes.
inline Integers FirstLanes(int64_t count) {
  Integers index{};
  for (int i = 0; i < kLanes; ++i) index[i] = i;
  return index < static_cast<int32_t>(count);
}

inline Vector Keep(Integers mask, Vector value) {
  return __builtin_bit_cast(Vector, mask & __builtin_bit_cast(Integers, value));
}

// Rewrites the other lanes unchanged, so the memory must be this thread's alone.
inline void StoreLanes(Integers mask, Vector value, float* to) {
  const auto old = __builtin_bit_cast(Integers, Load(to));
  Store((mask & __builtin_bit_cast(Integers, value)) | (~mask & old), to);
}

// A step over a row sees each vector as one of these two.
struct Whole {
  static Vector Clip(Vector value) { return value; }
  static void Put(Vector value, float* to) { Store(value, to); }
};
struct Partial {
  Vector Clip(Vector value) const { return Keep(mask, value); }
  void Put(Vector value, float* to) const { StoreLanes(mask, value, to); }
  Integers mask;
};

template <typename Step>
[[gnu::always_inline]] inline void ForEachVector(int64_t size, Step step) {
  int64_t i = 0;
  for (; i + kLanes <= size; i += kLanes) step(i, Whole{});
  if (i < size) step(i, Partial{FirstLanes(size - i)});
}

// Keeps a NaN, as PyTorch does.
template <typename V>
inline V Rectify(V value) {
#if defined(__AVX2__) && HOGPEN_LANES == 8
  // GCC would compare and then mask.
  if constexpr (sizeof(V) == sizeof(Vector)) return __builtin_ia32_maxps256(V{}, value);
#endif
  return V{} > value ? V{} : value;
}

// What becomes of a product's sums before they are stored.
enum class Epilogue : uint8_t { kNone, kRelu, kGate };

// Only kGate reads gate[at].
template <Epilogue Kind>
inline Vector Finish(Vector sums, const float* gate, int64_t at) {
  if constexpr (Kind == Epilogue::kGate) return Load(gate + at) <= 0 ? Vector{} : sums;
  return Kind == Epilogue::kRelu ? Rectify(sums) : sums;
}

#if HOGPEN_LANES == 16
// Four rounds of this, each on the rows that lie half a square apart, are a transposition.
[[gnu::always_inline]] inline void Interleave(const Vector (&from)[kLanes], Vector (&to)[kLanes]) {
#pragma GCC unroll 8
  for (int i = 0; i < kLanes / 2; ++i) {
    const Vector a = from[i];
    const Vector b = from[i + (kLanes / 2)];
    to[2 * i] =
        __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    to[(2 * i) + 1] =
        __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
  }
}

// `row` gives each row of a square.
template <typename Row>
[[gnu::always_inline]] inline void TransposeSquare(Row row, Vector (&columns)[kLanes]) {
  Vector rows[kLanes];
  Vector others[kLanes];
#pragma GCC unroll 16
  for (int i = 0; i < kLanes; ++i) rows[i] = row(i);
  Interleave(rows, others);
  Interleave(others, rows);
  Interleave(rows, others);
  Interleave(others, columns);
}
#endif

// Adds up the quads of a vector.
inline Quad Fold(Vector value) {
#if HOGPEN_LANES == 16
  const auto half = __builtin_shufflevector(value, value, 0, 1, 2, 3, 4, 5, 6, 7) +
                    __builtin_shufflevector(value, value, 8, 9, 10, 11, 12, 13, 14, 15);
#else
  const Vector half = value;
#endif
#if HOGPEN_LANES >= 8
  return __builtin_shufflevector(half, half, 0, 1, 2, 3) +
         __builtin_shufflevector(half, half, 4, 5, 6, 7);
#else
  return half;
#endif
}

inline float Sum(Vector value) {
  Quad quad = Fold(value);
  quad += __builtin_shufflevector(quad, quad, 2, 3, 2, 3);
  return quad[0] + quad[1];
}

// In each quad: {a[I], a[J], b[I], b[J]}.
template <int I, int J, typename V>
inline V Pick(V a, V b) {
  if constexpr (sizeof(V) == 4 * sizeof(float)) {
    return __builtin_shufflevector(a, b, I, J, I + 4, J + 4);
  } else if constexpr (sizeof(V) == 8 * sizeof(float)) {
    return __builtin_shufflevector(a, b, I, J, I + 8, J + 8, I + 4, J + 4, I + 12, J + 12);
  } else {
    return __builtin_shufflevector(a, b, I, J, I + 16, J + 16, I + 4, J + 4, I + 20, J + 20, I + 8,
                                   J + 8, I + 24, J + 24, I + 12, J + 12, I + 28, J + 28);
  }
}

// The Sum of each of four vectors, in few shuffles.
[[gnu::always_inline]] inline Quad SumEach(const Vector (&values)[4]) {
  const auto add_pairs = [](Vector a, Vector b) { return Pick<0, 2>(a, b) + Pick<1, 3>(a, b); };
  return Fold(add_pairs(add_pairs(values[0], values[1]), add_pairs(values[2], values[3])));
}

}  // namespace hogpen::cpu::HOGPEN_ISA

#endif  // HOGPEN_ENGINES_CPU_KERNELS_SIMD_H_
