// The operations of a region that span a line, or all lines: norms, softmax and sums for biases.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_REGION_LINES_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_REGION_LINES_H_

#include <cmath>

#include "engines/cuda/kernels/region_values.h"

namespace hogpen::fused {

// The threads that work on one line. Each reads and writes only its own columns.
template <typename Block, typename Tile>
struct LineTeam {
  static constexpr int kWidth = Tile::kWidth;
  static constexpr int kChunks = CeilDivide(kWidth, 8);
  static constexpr int kLines = Block::kRows * Tile::kEach;
  // A small team gives a thread more to do while it waits. Device memory needs wider reads.
  static constexpr int kSize = [] {
    int size = 1;
    while (size < Least(kChunks, kWarp) &&
           ((!Tile::kShared && size < 8) || 4 * size < kChunks || size * kLines < kThreads))
      size *= 2;
    return kChunks > 512 ? kThreads : size;
  }();

  // Teams beyond the last line repeat it, so that a warp stays together.
  template <typename Each>
  __device__ static void ForEachLine(const Block& block, const Each& each) {
    constexpr int kTeams = kThreads / kSize;
#pragma unroll 1
    for (int first = block.part * kTeams; first < kLines; first += Block::kSplit * kTeams) {
      // Of eight threads that read together, the teams are so many lines apart that no two share
      // a bank.
      constexpr unsigned kTogether = kSize < 8 && Tile::kShared ? 8 / kSize : 1;
      const unsigned team = threadIdx.x / kSize;
      const int line =
          first + static_cast<int>((team / 8 * 8) + (team % kTogether * (8 / kTogether)) +
                                   (team % 8 / kTogether));
      each(LineTeam{Least(line, kLines - 1), line < kLines});
    }
  }

  template <typename Each>
  __device__ static void ForEachChunk(const Each& each) {
#pragma unroll 4
    for (int round = 0; round < CeilDivide(kChunks, kSize); ++round) {
      const int chunk = (round * kSize) + static_cast<int>(threadIdx.x % kSize);
      if (kChunks % kSize == 0 || chunk < kChunks) each(8 * chunk);
    }
  }

  // Joins `terms(column)` over the line.
  template <typename Terms, typename Join = Plus>
  __device__ static float Reduce(const Terms& terms, Join join = {}, float none = 0) {
    float result = none;
    ForEachChunk([&](int column) {
      Eight values = terms(column);
#pragma unroll
      for (int i = 0; kWidth % 8 != 0 && i < 8; ++i)
        values[i] = column + i < kWidth ? values[i] : none;
#pragma unroll
      for (int i = 0; i < 4; ++i) values[i] = join(values[i], values[i + 4]);
      result = join(result, join(join(values[0], values[1]), join(values[2], values[3])));
    });
    if constexpr (kSize == kThreads) return OverBlock(result, join);
#pragma unroll
    for (int lanes = kSize / 2; lanes > 0; lanes /= 2)
      result = join(result, __shfl_xor_sync(~0U, result, lanes));
    return result;
  }
  template <typename Terms>
  __device__ static float Mean(const Terms& terms) {
    return Reduce(terms) * (1.0F / kWidth);
  }

  template <typename Results, typename Sink>
  __device__ void Give(const Results& results, const Sink& sink) const {
    if (real) ForEachChunk([&](int column) { sink(line, column, results(column)); });
  }

  int line;
  bool real;
};

// A layer norm without its weights, or an RMS norm. `factors` receives each line's.
template <bool kCentres, typename Block, typename X, typename Factors, typename Sink>
__device__ void Standardize(const Block& block, const X& x, const Factors& factors, float epsilon,
                            const Sink& sink) {
  using Team = LineTeam<Block, X>;
  Team::ForEachLine(block, [&](const Team& team) {
    float mean = 0;
    const auto centred = [&](int column) {
      return Apply([&](float a) { return a - mean; }, x.Get(team.line, column));
    };
    if constexpr (kCentres) mean = Team::Mean([&](int column) { return x.Get(team.line, column); });
    const float factor =
        rsqrtf(Team::Mean([&](int column) { return centred(column) * centred(column); }) + epsilon);
    team.Give(
        [&](int column) { return Apply([&](float a) { return a * factor; }, centred(column)); },
        sink);
    if (team.real && threadIdx.x % Team::kSize == 0) factors.Set(team.line, 0, Eight{factor});
  });
}

// `y` is that result, and `gradient` is of its product with `weights`, if it kWeighs.
template <bool kCentres, bool kWeighs, typename Block, typename Gradient, typename Y,
          typename Factors, typename Sink>
__device__ void StandardizeBack(const Block& block, const Gradient& gradient, const Y& y,
                                const Factors& factors, const void* weights, const Sink& sink) {
  using Team = LineTeam<Block, Y>;
  Team::ForEachLine(block, [&](const Team& team) {
    const auto own = [&](int column) {
      const Eight values = gradient.Get(team.line, column);
      if constexpr (kWeighs) return values * Features(values, weights, column);
      return values;
    };
    const float factor = factors.template Get<1>(team.line, 0)[0];
    const float plain = kCentres ? Team::Mean(own) : 0;
    const float weighted =
        Team::Mean([&](int column) { return own(column) * y.Get(team.line, column); });
    team.Give(
        [&](int column) {
          return Apply([&](float a, float b) { return factor * fmaf(-b, weighted, a - plain); },
                       own(column), y.Get(team.line, column));
        },
        sink);
  });
}

template <typename Math, typename Block, typename X, typename Sink>
__device__ void Softmax(const Block& block, const X& x, const Sink& sink) {
  using Team = LineTeam<Block, X>;
  Team::ForEachLine(block, [&](const Team& team) {
    const float largest =
        Team::Reduce([&](int column) { return x.Get(team.line, column); },
                     [](float a, float b) { return fmaxf(a, b); }, __uint_as_float(0xFF800000U));
    float factor = 1;
    const auto powers = [&](int column) {
      return Apply([&](float a) { return factor * Math::Exp(a - largest); },
                   x.Get(team.line, column));
    };
    factor = 1 / Team::Reduce(powers);
    team.Give(powers, sink);
  });
}

template <typename Block, typename Gradient, typename Y, typename Sink>
__device__ void SoftmaxBack(const Block& block, const Gradient& gradient, const Y& y,
                            const Sink& sink) {
  using Team = LineTeam<Block, Y>;
  Team::ForEachLine(block, [&](const Team& team) {
    const float mean = Team::Reduce(
        [&](int column) { return gradient.Get(team.line, column) * y.Get(team.line, column); });
    team.Give(
        [&](int column) {
          return Apply([&](float a, float b) { return b * (a - mean); },
                       gradient.Get(team.line, column), y.Get(team.line, column));
        },
        sink);
  });
}

// The sum of each column, over all of a block's rounds.
template <typename Block, int kEach, int kWidth>
class ColumnSums {
 public:
  // Of the product of the tiles.
  template <typename... Tiles>
  __device__ void Add(const Block& block, const Tiles&... tiles) {
#pragma unroll
    for (int round = 0; round < kRounds; ++round) {
      const int column = ColumnOf(block, round);
      if (column >= kWidth || group() >= kGroups) continue;
#pragma unroll 4
      for (int line = group(); line < Block::kRows * kEach; line += kGroups)
        sums_[round] = sums_[round] + (tiles.Get(line, column) * ...);
    }
  }

  // After the last round. It takes eight floats of shared memory for each thread.
  __device__ void Write(const Block& block, void* parts) const {
    auto* const all = reinterpret_cast<Eight*>(SharedMemory());
#pragma unroll
    for (int round = 0; round < kRounds; ++round) {
      __syncthreads();
      all[threadIdx.x] = sums_[round];
      __syncthreads();
      // Now a thread has one column.
#pragma unroll 1
      for (int i = static_cast<int>(threadIdx.x); i < 8 * kAcross; i += kThreads) {
        const int column = (((round * Block::kSplit) + block.part) * 8 * kAcross) + i;
        float sum = 0;
#pragma unroll 8
        for (int other = 0; other < kGroups; ++other)
          sum += all[(other * kAcross) + (i / 8)][i % 8];
        if (column < kWidth)
          static_cast<float*>(parts)[(blockIdx.x / Block::kSplit * kWidth) + column] = sum;
      }
    }
  }

 private:
  static constexpr int kAcross = Least(CeilDivide(kWidth, 8), +kThreads);
  static constexpr int kGroups = kThreads / kAcross;
  static constexpr int kRounds = CeilDivide(kWidth, 8 * kAcross * Block::kSplit);

  __device__ static int group() { return static_cast<int>(threadIdx.x / kAcross); }
  __device__ static int ColumnOf(const Block& block, int round) {
    return 8 * static_cast<int>((((round * Block::kSplit) + block.part) * kAcross) +
                                (threadIdx.x % kAcross));
  }

  Eight sums_[kRounds];
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_REGION_LINES_H_
