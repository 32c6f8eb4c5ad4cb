// The instructions of AMX and AVX-512 BF16 that the products use, or else their emulation. The
// rules of engines/cpu/kernels/simd.h hold here.
#ifndef HOGPEN_ENGINES_CPU_BFLOAT16_TILES_H_
#define HOGPEN_ENGINES_CPU_BFLOAT16_TILES_H_

#if defined(__AVX512BF16__)
#include <immintrin.h>
#endif

#include <cstdint>

#include "engines/cpu/kernels/simd.h"

namespace hogpen::cpu::HOGPEN_ISA {

// Each lane holds a float of a result, or a pair of bfloat16 that follow each other in the depth.
// The left operand has a row for each of the result's, and the right one a row for each pair.
struct alignas(64) Tile {
  Vector rows[kLanes];
};
inline constexpr int kTileDepth = 2 * kLanes;

using Words = uint32_t __attribute__((vector_size(sizeof(Vector))));

// As bits, since a pair may look like a NaN or a denormal.
inline Vector BroadcastPair(const float* pair) {
  return __builtin_bit_cast(Vector, Words{} + Load<uint32_t>(pair));
}

#if defined(__AVX512BF16__)

// The values of `low` and then of `high`.
inline Vector RoundInOrder(Vector low, Vector high) {
  return __builtin_bit_cast(Vector, _mm512_cvtne2ps_pbh(high, low));
}

// Each lane has its value of `even` and then of `odd`.
inline Vector RoundInPairs(Vector even, Vector odd) {
  const __m512i order = _mm512_set_epi16(31, 15, 30, 14, 29, 13, 28, 12, 27, 11, 26, 10, 25, 9, 24,
                                         8, 23, 7, 22, 6, 21, 5, 20, 4, 19, 3, 18, 2, 17, 1, 16, 0);
  return __builtin_bit_cast(
      Vector,
      _mm512_permutexvar_epi16(order, __builtin_bit_cast(__m512i, RoundInOrder(even, odd))));
}

// Adds the two products of each lane's pairs.
inline Vector AddPairs(Vector sums, Vector left, Vector right) {
  return _mm512_dpbf16_ps(sums, __builtin_bit_cast(__m512bh, left),
                          __builtin_bit_cast(__m512bh, right));
}

// The eight registers, while it lives. GCC's own intrinsics do not say what memory they use.
class TileRegisters {
 public:
  TileRegisters() {
    alignas(64) static constexpr struct {
      uint8_t palette[16] = {1};
      uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
      uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
    } kShapes;
    asm volatile("ldtilecfg %0" : : "m"(kShapes));
  }
  TileRegisters(const TileRegisters&) = delete;
  TileRegisters& operator=(const TileRegisters&) = delete;
  ~TileRegisters() { asm volatile("tilerelease"); }

  template <int To>
  void Zero() {
    asm volatile("tilezero %%tmm%c0" : : "i"(To));
  }
  // A tile that is `Passing` pushes less out of the first-level cache.
  template <int To, bool Passing = false>
  void Read(const Tile& tile) {
    if constexpr (Passing) {
      asm volatile("tileloaddt1 (%1,%2,1), %%tmm%c0"
                   :
                   : "i"(To), "r"(&tile), "r"(sizeof(Vector)), "m"(tile));
    } else {
      asm volatile("tileloadd (%1,%2,1), %%tmm%c0"
                   :
                   : "i"(To), "r"(&tile), "r"(sizeof(Vector)), "m"(tile));
    }
  }
  template <int From>
  void Write(Tile& tile) {
    asm volatile("tilestored %%tmm%c1, (%2,%3,1)"
                 : "=m"(tile)
                 : "i"(From), "r"(&tile), "r"(sizeof(Vector)));
  }
  template <int To, int Left, int Right>
  void MultiplyAdd() {
    asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(To), "i"(Left), "i"(Right));
  }
};

#else

// To the nearest, and a tie to the even one.
inline Words Round(Vector value) {
  const auto bits = __builtin_bit_cast(Words, value);
  const Words nearest = bits + 0x7fff + ((bits >> 16) & 1);
  return ((bits & 0x7fffffff) > 0x7f800000 ? bits | 0x400000 : nearest) >> 16;
}

inline Vector RoundInPairs(Vector even, Vector odd) {
  return __builtin_bit_cast(Vector, Round(even) | (Round(odd) << 16));
}

inline Vector RoundInOrder(Vector low, Vector high) {
  return RoundInPairs(
      __builtin_shufflevector(low, high, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30),
      __builtin_shufflevector(low, high, 1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29,
                              31));
}

inline Vector AddPairs(Vector sums, Vector left, Vector right) {
  const auto even = [](Vector pairs) {
    return __builtin_bit_cast(Vector, __builtin_bit_cast(Words, pairs) << 16);
  };
  const auto odd = [](Vector pairs) {
    return __builtin_bit_cast(Vector, __builtin_bit_cast(Words, pairs) & 0xffff0000);
  };
  return sums + ((even(left) * even(right)) + (odd(left) * odd(right)));
}

class TileRegisters {
 public:
  template <int To>
  void Zero() {
    tiles_[To] = {};
  }
  template <int To, bool Passing = false>
  void Read(const Tile& tile) {
    tiles_[To] = tile;
  }
  template <int From>
  void Write(Tile& tile) {
    tile = tiles_[From];
  }
  template <int To, int Left, int Right>
  void MultiplyAdd() {
    for (int i = 0; i < kLanes; ++i) {
      const auto* const left = reinterpret_cast<const float*>(&tiles_[Left].rows[i]);
      Vector& sums = tiles_[To].rows[i];
      for (int k = 0; k < kLanes; ++k)
        sums = AddPairs(sums, BroadcastPair(left + k), tiles_[Right].rows[k]);
    }
  }

 private:
  Tile tiles_[8];
};

#endif

}  // namespace hogpen::cpu::HOGPEN_ISA

#endif  // HOGPEN_ENGINES_CPU_BFLOAT16_TILES_H_
