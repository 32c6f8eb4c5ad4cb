// Transposes in blocks of a vector's worth of rows by four columns. The loads place each quad, so
// no shuffle has to cross from one quad to another.
#if defined(__AVX2__)
#include <immintrin.h>
#endif

#include "engines/cpu/kernels/functions.h"
#include "engines/cpu/kernels/simd.h"

namespace hogpen::cpu::HOGPEN_ISA {
namespace {

// Quad q of the result comes from `from + q * stride`.
template <typename V>
V LoadQuads(const float* from, int64_t stride) {
  if constexpr (sizeof(V) == sizeof(Quad)) {
    return Load<Quad>(from);
  } else {
#if defined(__AVX512F__)
    __m512 value = _mm512_zextps128_ps512(Load<Quad>(from));
    value = _mm512_insertf32x4(value, Load<Quad>(from + stride), 1);
    value = _mm512_insertf32x4(value, Load<Quad>(from + (2 * stride)), 2);
    return _mm512_insertf32x4(value, Load<Quad>(from + (3 * stride)), 3);
#elif defined(__AVX2__) && HOGPEN_LANES == 8
    return _mm256_loadu2_m128(from + stride, from);
#else
    V value{};
    for (int i = 0; i < kLanes; ++i) value[i] = from[(i / 4 * stride) + (i % 4)];
    return value;
#endif
  }
}

float* Destination(const Transposition& t, int64_t column) {
  return t.to + ((t.to_order == nullptr ? column : t.to_order[column]) * t.to_stride);
}

// The last block along each axis overlaps the one before, so that none is partial.
template <typename V>
void TransposeBlocks(const Transposition& transposition) {
  const Transposition t = transposition;  // No store can alias a copy.
  constexpr int64_t kHeight = sizeof(V) / sizeof(float);
  // Rows that are read side by side: few enough for their lines to last until they are used up.
  constexpr int64_t kBand = 16;
  const int64_t stride = t.from_stride;
  for (int64_t band = 0; band < t.rows; band += kBand) {
    const int64_t band_end = Min(band + kBand, t.rows);
    for (int64_t next_column = 0; next_column < t.columns; next_column += 4) {
      const int64_t j = Min(next_column, t.columns - 4);
      float* const to[] = {Destination(t, j), Destination(t, j + 1), Destination(t, j + 2),
                           Destination(t, j + 3)};
      for (int64_t next_row = band; next_row < band_end; next_row += kHeight) {
        const int64_t i = Min(next_row, t.rows - kHeight);
        const float* from = t.from + (i * stride) + j;
        const V a = LoadQuads<V>(from, 4 * stride);
        const V b = LoadQuads<V>(from + stride, 4 * stride);
        const V c = LoadQuads<V>(from + (2 * stride), 4 * stride);
        const V d = LoadQuads<V>(from + (3 * stride), 4 * stride);
        const V ab_low = Pick<0, 1>(a, b);
        const V ab_high = Pick<2, 3>(a, b);
        const V cd_low = Pick<0, 1>(c, d);
        const V cd_high = Pick<2, 3>(c, d);
        Store(Pick<0, 2>(ab_low, cd_low), to[0] + i);
        Store(Pick<1, 3>(ab_low, cd_low), to[1] + i);
        Store(Pick<0, 2>(ab_high, cd_high), to[2] + i);
        Store(Pick<1, 3>(ab_high, cd_high), to[3] + i);
      }
    }
  }
}

#if HOGPEN_LANES == 16
// With this many registers, whole cache lines can be read and written at once.
void TransposeSquares(const Transposition& transposition) {
  const Transposition t = transposition;
  // Squares above each other are written to neighbouring lines, which the cache fetches in pairs.
  constexpr int64_t kBand = 4 * kLanes;
  for (int64_t band = 0; band < t.rows; band += kBand) {
    for (int64_t next_column = 0; next_column < t.columns; next_column += kLanes) {
      const int64_t j = Min(next_column, t.columns - kLanes);
      for (int64_t next_row = band; next_row < Min(band + kBand, t.rows); next_row += kLanes) {
        const int64_t i = Min(next_row, t.rows - kLanes);
        const float* const from = t.from + (i * t.from_stride) + j;
        Vector columns[kLanes];
        TransposeSquare([&](int r) { return Load(from + (r * t.from_stride)); }, columns);
#pragma GCC unroll 16
        for (int c = 0; c < kLanes; ++c) Store(columns[c], Destination(t, j + c) + i);
      }
    }
  }
}
#endif

}  // namespace

void Transpose(const Transposition& transposition) {
  const Transposition& t = transposition;
#if HOGPEN_LANES == 16
  if (t.columns >= kLanes && t.rows >= kLanes) return TransposeSquares(t);
#endif
  if (t.columns >= 4 && t.rows >= kLanes) return TransposeBlocks<Vector>(t);
  if (t.columns >= 4 && t.rows >= 4) return TransposeBlocks<Quad>(t);
  for (int64_t j = 0; j < t.columns; ++j) {
    float* to = Destination(t, j);
    for (int64_t i = 0; i < t.rows; ++i) to[i] = t.from[(i * t.from_stride) + j];
  }
}

}  // namespace hogpen::cpu::HOGPEN_ISA
