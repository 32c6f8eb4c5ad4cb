// Matrix products of a warp on the tensor cores, in tiles of 16 x 16 results.
//
// float32 keeps its accuracy: each value is split into two of TF32, and the three products that
// matter are added up outside the tensor cores, which round towards zero (Ootomo and Yokota, 2022).
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_TILES_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_TILES_H_

#include <cstddef>
#include <cstdint>

#include "engines/cuda/kernels/values.h"

namespace hogpen::fused {

// Of the dimension that is summed over, in a Fragment.
template <typename T>
inline constexpr int kDepth = 32 / sizeof(T);

enum Side : uint8_t { kLeft, kRight };

// A warp's 16 x 8 words of an operand. Lane l has word l % 4 and the fourth after it, of row l / 4
// and the eighth after it. On the left the row changes first, and on the right the word.
template <typename T>
struct Fragment {
  Fragment() = default;
  __device__ explicit Fragment(const uint32_t (&from)[4]) {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      words[i] = sizeof(T) == 2 ? from[i] : (from[i] + 0x1000U) & 0xFFFFE000U;
      rests[i] = __float_as_uint(__uint_as_float(from[i]) - __uint_as_float(words[i]));
    }
  }

  uint32_t words[4];
  uint32_t rests[4];  // Of float32: what TF32 leaves out.
};

// The 16 bytes that this lane names to LoadMatrices.
template <Side kSide>
__device__ int FragmentRow() {
  return kSide == kLeft ? Lane() % 16 : (Lane() % 8) + (Lane() / 16 * 8);
}
template <Side kSide>
__device__ int FragmentChunk() {
  return kSide == kLeft ? Lane() / 16 : Lane() / 8 % 2;
}

// From shared memory, where `corner` is the first of 16 rows that are `stride` bytes apart.
template <typename T, Side kSide>
__device__ Fragment<T> LoadFragment(const std::byte* corner, int stride) {
  uint32_t words[4];
  LoadMatrices(words, corner + (FragmentRow<kSide>() * stride) + (FragmentChunk<kSide>() * 16));
  return Fragment<T>(words);
}

// The same, where the sum runs over kDepth rows, of 16 values each.
template <typename T, Side kSide>
__device__ Fragment<T> LoadFragmentTransposed(const std::byte* corner, int stride) {
  uint32_t words[4];
  if constexpr (sizeof(T) == 2) {
    constexpr Side kOther = kSide == kLeft ? kRight : kLeft;
    LoadMatricesTransposed(
        words, corner + (FragmentRow<kOther>() * stride) + (FragmentChunk<kOther>() * 16));
  } else {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int row = (Lane() % 4) + (4 * (kSide == kLeft ? i / 2 : i % 2));
      words[i] = reinterpret_cast<const uint32_t*>(
          corner + (row * stride))[(Lane() / 4) + (8 * (kSide == kLeft ? i % 2 : i / 2))];
    }
  }
  return Fragment<T>(words);
}

struct Tile {
  // Result (i, j) gains the product of row i of `a` and row j of `b`, for j below 8 * kHalves.
  template <int kHalves = 2, typename T>
  __device__ void Add(const Fragment<T>& a, const Fragment<T>& b) {
#pragma unroll
    for (int half = 0; half < kHalves; ++half) {
      if constexpr (sizeof(T) == 2) {
        MultiplyBfloat16(sums[half], a.words, b.words[2 * half], b.words[(2 * half) + 1]);
      } else {
        float step[4] = {};
        MultiplyTf32(step, a.rests, b.words[2 * half], b.words[(2 * half) + 1]);
        MultiplyTf32(step, a.words, b.rests[2 * half], b.rests[(2 * half) + 1]);
        MultiplyTf32(step, a.words, b.words[2 * half], b.words[(2 * half) + 1]);
#pragma unroll
        for (int i = 0; i < 4; ++i) sums[half][i] += step[i];
      }
    }
  }

  // Calls `each` with the row and the column of this lane's results, two neighbours at a time.
  template <typename Each>
  __device__ void ForEachPair(int row, int column, const Each& each) const {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      each(row + (Lane() / 4) + (i % 2 * 8), column + (Lane() % 4 * 2) + (i / 2 * 8),
           sums[i / 2][i % 2 * 2], sums[i / 2][(i % 2 * 2) + 1]);
    }
  }

  float sums[2][4] = {};
};

// A warp's tiles side by side. `a(i)` and `b(j)` give the fragments of one step of the sum.
template <int kTall, int kWide>
struct Tiles {
  template <typename A, typename B>
  __device__ void Add(const A& a, const B& b) {
    decltype(b(0)) columns[kWide];
#pragma unroll
    for (int j = 0; j < kWide; ++j) columns[j] = b(j);
#pragma unroll
    for (int i = 0; i < kTall; ++i) {
      const auto row = a(i);
#pragma unroll
      for (int j = 0; j < kWide; ++j) tiles[i][j].Add(row, columns[j]);
    }
  }

  template <typename Each>
  __device__ void ForEachPair(int row, int column, const Each& each) const {
#pragma unroll
    for (int j = 0; j < kWide; ++j) {
#pragma unroll
      for (int i = 0; i < kTall; ++i)
        tiles[i][j].ForEachPair(row + (16 * i), column + (16 * j), each);
    }
  }

  Tile tiles[kTall][kWide];
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_TILES_H_
