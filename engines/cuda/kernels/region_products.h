// The matrix products of a region.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_REGION_PRODUCTS_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_REGION_PRODUCTS_H_

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "engines/cuda/kernels/region_values.h"
#include "engines/cuda/kernels/tiles.h"

namespace hogpen::fused {

inline constexpr int kWarps = kThreads / kWarp;

// About `room` steps. Waiting for a batch takes as long as that many, so few batches count as much
// as little padding in the last.
__device__ constexpr int BatchLength(int steps, int room) {
  const auto cost = [&](int length) { return CeilDivide(steps, length) * (length + room); };
  int best = 1;
  for (int length = 2; length <= room + (room / 4); ++length)
    best = cost(length) < cost(best) ? length : best;
  return best;
}

// Multiplies kLines of a shared tile by kOutputs rows of weights, which are Fragments and come from
// the cache as they are needed. `bias` may be nullptr. A warp has up to kMostTiles at once.
template <int kLines, int kOutputs, int kMostTiles, typename From, typename Bias, typename Sink>
__device__ void Multiply(const From& /*from*/, const void* weights, Bias bias, const Sink& sink) {
  using T = From::Value;
  constexpr int kDown = kLines / 16;
  constexpr int kAcross = CeilDivide(kOutputs, 16);
  constexpr int kSteps = From::kColumns / kDepth<T>;
  constexpr int kShare = Least(CeilDivide(kDown * kAcross, kWarps), +kMostTiles);
  // Tall before wide, so that few warps fetch the same weights.
  constexpr int kTall = kShare >= 4 && kDown % 4 == 0 ? 4 : (kShare >= 2 && kDown % 2 == 0 ? 2 : 1);
  constexpr int kWide = kShare >= 2 * kTall && kAcross % 2 == 0 ? 2 : 1;
  constexpr int kDeep = kDown / kTall;
  constexpr int kPieces = kDeep * (kAcross / kWide);
  // The weights come in batches of steps. A warp can only wait for all of its loads at once, so it
  // takes one batch before it asks for the next.
  constexpr int kRoom = kMostTiles / kWide;
  constexpr int kBatch =
      kPieces <= kWarps && kSteps <= 2 * kRoom ? kSteps : BatchLength(kSteps, kRoom);
  // The last batch is filled up with zeros, as a branch would keep loads and products apart.
  const auto is_real = [](int first, int step) {
    return step <= (kSteps - 1) % kBatch || first + kBatch < kSteps;
  };
  struct Batch {
    uint4 words[kBatch][kWide];
  };
  Batch next;
  const auto fetch = [&](int piece, int first) {
    const uint4* const own = static_cast<const uint4*>(weights) +
                             (((piece / kDeep * kWide * kSteps) + first) * kWarp) + Lane();
#pragma unroll
    for (int step = 0; step < kBatch; ++step) {
#pragma unroll
      for (int j = 0; j < kWide; ++j)
        next.words[step][j] =
            is_real(first, step) ? __ldg(own + (((j * kSteps) + step) * kWarp)) : uint4{};
    }
  };
  if (kPieces < kWarps && WarpIndex() >= kPieces) return;
  fetch(WarpIndex(), 0);
#pragma unroll 1
  for (int round = 0; round < CeilDivide(kPieces, kWarps); ++round) {
    const int piece = (round * kWarps) + WarpIndex();
    if (kPieces % kWarps != 0 && piece >= kPieces) break;
    const int row = piece % kDeep * kTall * 16;
    const int column = piece / kDeep * kWide * 16;
    Tiles<kTall, kWide> sums;
    if constexpr (!std::is_same_v<Bias, decltype(nullptr)>) {
#pragma unroll
      for (int j = 0; j < 2 * kWide; ++j) {
        const Floats<2> pair = Features(Floats<2>(), bias, column + (8 * j) + (Lane() % 4 * 2));
#pragma unroll
        for (int i = 0; i < 4 * kTall; ++i)
          sums.tiles[i / 4][j / 2].sums[j % 2][i % 4] = pair[i % 2];
      }
    }
    // As a loop, the compiler cannot put a load off until it is needed.
#pragma unroll 1
    for (int first = 0; first < kSteps; first += kBatch) {
      const Batch batch = next;
      const bool last = first + kBatch >= kSteps;
      if (!last || (kPieces > kWarps && piece + kWarps < kPieces))
        fetch(last ? piece + kWarps : piece, last ? 0 : first + kBatch);
#pragma unroll
      for (int step = 0; step < kBatch; ++step) {
        const int place = (first + (is_real(first, step) ? step : 0)) * kDepth<T>;
        sums.Add(
            [&](int i) {
              return LoadFragment<T, kLeft>(
                  reinterpret_cast<std::byte*>(From::Place(row + (16 * i), place)), From::kStride);
            },
            [&](int j) {
              const uint4& words = batch.words[step][j];
              return Fragment<T>({words.x, words.y, words.z, words.w});
            });
      }
    }
    sums.template ForEachPair<CeilDivide(kOutputs, 8) * 8>(
        row, column,
        [&](int line, int place, float a, float b) { sink(line, place, Floats<2>{a, b}); });
  }
}

// A warp's share of the gradient of a layer's weights and biases, which stays in its registers over
// all of the block's rounds. Both widths are multiples of 16, and kDown warps share the outputs.
template <int kOutputs, int kInputs, int kDown>
class KeptGradient {
 public:
  // Tiles beyond the edges repeat the last ones, and are not written.
  template <int kLines, typename Inputs, typename Gradients>
  __device__ void Add(const Inputs& /*inputs*/, const Gradients& /*gradients*/) {
    using T = Inputs::Value;
    if (top() >= kOutputs || left() >= kInputs) return;
#pragma unroll 2
    for (int line = 0; line < kLines; line += kDepth<T>) {
      sums_.Add(
          [&](int i) {
            const auto gradients =
                LoadFragmentTransposed<T, kLeft>(reinterpret_cast<std::byte*>(Gradients::Place(
                                                     line, Least(top() + (16 * i), kOutputs - 16))),
                                                 Gradients::kStride);
            if (left() == 0) biases_.tiles[i][0].AddRows(gradients);
            return gradients;
          },
          [&](int j) {
            return LoadFragmentTransposed<T, kRight>(
                reinterpret_cast<std::byte*>(
                    Inputs::Place(line, Least(left() + (16 * j), kInputs - 16))),
                Inputs::kStride);
          });
    }
  }

  // Each block has a part of both.
  __device__ void Write(void* weights, void* biases) const {
    const int64_t part = blockIdx.x;
    sums_.Write(static_cast<float*>(weights) + (part * kOutputs * kInputs), top(), left(), kOutputs,
                kInputs);
    if (left() == 0)
      biases_.WriteColumn(static_cast<float*>(biases) + (part * kOutputs), top(), kOutputs);
  }

 private:
  static constexpr int kTall = CeilDivide(kOutputs / 16, kDown);
  static constexpr int kWide = CeilDivide(kInputs / 16, kWarps / kDown);

  __device__ static int top() { return WarpIndex() % kDown * kTall * 16; }
  __device__ static int left() { return WarpIndex() / kDown * kWide * 16; }

  Tiles<kTall, kWide> sums_;
  Tiles<kTall, 1> biases_;
};

// Of one of a tile's matrices, with kSide rows and kSum columns. It may be stored transposed.
template <typename T, Side kOperand, bool kTransposed, int kSide, int kSum, typename From>
__device__ Fragment<T> FragmentOf(const From& tile, int matrix, int first_row, int first_column) {
  const auto value = [&](int row, int column) {
    if (kSum % kDepth<T> != 0 && column >= kSum) return 0U;
    return __float_as_uint(kTransposed ? tile.template Get<1>((matrix * kSum) + column, row)[0]
                                       : tile.template Get<1>((matrix * kSide) + row, column)[0]);
  };
  uint32_t words[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    // Rows beyond the edge repeat the last, and their results are not used.
    const int own = first_row + (Lane() / 4) + (8 * (kOperand == kLeft ? i % 2 : i / 2));
    const int row = kSide % 16 == 0 ? own : Least(own, kSide - 1);
    const int column = first_column + (((Lane() % 4) + (4 * (kOperand == kLeft ? i / 2 : i % 2))) *
                                       (kDepth<T> / 8));
    if constexpr (sizeof(T) == 4) {
      words[i] = value(row, column);
    } else if constexpr (kTransposed) {
      words[i] = (value(row, column) >> 16) | value(row, column + 1);
    } else {
      const bool inside = From::kWhole % 16 == 0 || column < From::kWhole;
      words[i] = inside ? tile.template Fetch<2>((matrix * kSide) + row, column).words[0] : 0;
    }
  }
  return Fragment<T>(words);
}

// Products of two activations. A row has kMatrices of each, and a result is kHeight x kWidth.
template <int kMatrices, int kHeight, int kWidth, int kSum, bool kTransposesA, bool kTransposesB,
          typename Block, typename A, typename B, typename Sink>
__device__ void MultiplyPairs(const Block& block, const A& a, const B& b, const Sink& sink) {
  using T = std::conditional_t<sizeof(typename A::Value) + sizeof(typename B::Value) == 4, Bfloat16,
                               float>;
  constexpr unsigned kDown = CeilDivide(kHeight, 16);
  constexpr unsigned kAcross = CeilDivide(kWidth, 16);
#pragma unroll 2
  for (unsigned piece = (block.part * kWarps) + WarpIndex();
       piece < Block::kRows * kMatrices * kDown * kAcross; piece += Block::kSplit * kWarps) {
    const int matrix = piece / (kDown * kAcross);
    const int top = piece / kAcross % kDown * 16;
    const int left = piece % kAcross * 16;
    Tile sums;
#pragma unroll 2
    for (int first = 0; first < kSum; first += kDepth<T>) {
      sums.Add(FragmentOf<T, kLeft, kTransposesA, kHeight, kSum>(a, matrix, top, first),
               FragmentOf<T, kRight, !kTransposesB, kWidth, kSum>(b, matrix, left, first));
    }
    sums.ForEachPair(top, left, [&](int row, int column, float x, float y) {
      if ((kHeight % 16 == 0 || row < kHeight) &&
          (kWidth % 16 == 0 || column < CeilDivide(kWidth, 8) * 8))
        sink((matrix * kHeight) + row, column, Floats<2>{x, y});
    });
  }
}

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_REGION_PRODUCTS_H_
