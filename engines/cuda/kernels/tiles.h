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

  // Result (i, 0) gains the sum of row i.
  template <typename T>
  __device__ void AddRows(const Fragment<T>& a) {
    constexpr uint32_t kOnes = sizeof(T) == 2 ? 0x3F803F80 : 0x3F800000;
    Add<1>(a, Fragment<T>({kOnes, kOnes, kOnes, kOnes}));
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

  // As a Tile's. If the columns end at kEnd, halfway through a tile, those beyond are left out.
  template <int kEnd = 0, typename Each>
  __device__ void ForEachPair(int row, int column, const Each& each) const {
#pragma unroll
    for (int j = 0; j < 2 * kWide; ++j) {
      if (kEnd % 16 != 0 && j % 2 == 1 && column + (8 * j) >= kEnd) continue;
#pragma unroll
      for (int i = 0; i < 2 * kTall; ++i) {
        const float* const pair = tiles[i / 2][j / 2].sums[j % 2] + (i % 2 * 2);
        each(row + (Lane() / 4) + (8 * i), column + (Lane() % 4 * 2) + (8 * j), pair[0], pair[1]);
      }
    }
  }

  // Into a matrix of `height` x `width`, from that corner on. Code that runs once is fetched more
  // slowly than it runs, so each store has only a constant offset to add.
  __device__ __forceinline__ void Write(float* matrix, int top, int left, int height,
                                        int width) const {
    const int own_row = top + (Lane() / 4);
    const int own_column = left + (Lane() % 4 * 2);
    float* const own = matrix + (int64_t{own_row} * width) + own_column;
#pragma unroll
    for (int i = 0; i < 2 * kTall; ++i) {
      if (8 * i >= height - own_row) return;
#pragma unroll
      for (int j = 0; j < 2 * kWide; ++j) {
        const float* const pair = tiles[i / 2][j / 2].sums[j % 2] + (i % 2 * 2);
        float* const to = own + ((8 * i * width) + (8 * j));
        if (width % 2 == 0) {
          if (8 * j < width - own_column)
            *reinterpret_cast<Vector<float, 2>*>(to) = {pair[0], pair[1]};
        } else {
          if (8 * j < width - own_column) to[0] = pair[0];
          if ((8 * j) + 1 < width - own_column) to[1] = pair[1];
        }
      }
    }
  }
  // The first, into a vector of `height`.
  __device__ __forceinline__ void WriteColumn(float* vector, int top, int height) const {
    Write(vector, top, 0, height, 1);
  }

  // Calls `each` with the number of each of this lane's sums, and with that sum.
  template <typename Each>
  __device__ void ForEachSum(const Each& each) {
#pragma unroll
    for (int i = 0; i < 8 * kTall * kWide; ++i)
      each(i, tiles[i / 8 / kWide][i / 8 % kWide].sums[i / 4 % 2][i % 4]);
  }

  Tile tiles[kTall][kWide];
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_TILES_H_
