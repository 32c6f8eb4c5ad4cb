// The matrix product behind every convolution pass and most linear ones.
//
// A tile of the result stays in registers while the depth goes by: each step loads a row of B's
// panel and broadcasts one value of A for each row of the tile.
#include "engines/cpu/kernels/functions.h"
#include "engines/cpu/kernels/simd.h"

namespace hogpen::cpu::HOGPEN_ISA {
namespace {

// Each row of a tile takes a general register for its pointer, which rules out more than eight.
constexpr int TileRows(int vectors) { return vectors == kPanelVectors ? 6 : 8; }

// Rows that meet every panel before the next ones do, so that their part of A stays in cache.
constexpr int64_t kRowBlock = 96;

// Floats in a block of B, which stays in the first-level cache while the rows go by.
constexpr int64_t kBlockSize = kRegisters == 32 ? 8192 : 5120;

// Short sums also round less than one long one.
int64_t DepthBlock(const Gemm& p) {
  // With few rows the time goes to reading B, and prefetchers follow only so many of its rows.
  const int64_t least = p.rows <= 16 ? 16 : 64;
  const int64_t limit = Max(least, Min(256, 8192 / p.b_stride));
  return CeilDivide(p.depth, CeilDivide(p.depth, limit));
}

// Stores a tile whose last vector is partial. Out of line, to keep the tiles small.
[[gnu::noinline]] void StoreRagged(const Gemm& p, int64_t first, int rows, int vectors,
                                   const Vector* sums) {
  const Integers mask = FirstLanes(p.columns % kLanes);
  for (int r = 0; r < rows; ++r) {
    float* c = p.c + p.c_rows[first + r];
    for (int v = 0; v < vectors; ++v, c += kLanes) {
      Vector value = *sums++;
      if (p.add) value += Load(c);
      if (p.relu) value = Rectify(value);
      if (p.gate != nullptr) value = Finish<Epilogue::kGate>(value, p.gate, c - p.c);
      if (v + 1 < vectors) {
        Store(value, c);
      } else {
        StoreLanes(mask, value, c);
      }
    }
  }
}

// Calls `visit` with each vector of a tile, and its offset in the result.
template <int Rows, int Vectors, typename Visit>
[[gnu::always_inline]] inline void ForEachSum(Vector (&sums)[Rows][Vectors], const int64_t* c_rows,
                                              int64_t column, Visit visit) {
#pragma GCC unroll 8
  for (int r = 0; r < Rows; ++r) {
    const int64_t at = c_rows[r] + column;
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) visit(sums[r][v], at + (v * kLanes));
  }
}

template <int Rows, int Vectors>
[[gnu::always_inline]] inline void StoreTile(const Gemm& p, Vector (&sums)[Rows][Vectors],
                                             int64_t first, int64_t column) {
  float* const c = p.c;
  const float* const gate = p.gate;
  const auto each = [&](auto visit) __attribute__((always_inline)) {
    ForEachSum(sums, p.c_rows + first, column, visit);
  };
  if (!p.relu && gate == nullptr) {
    if (p.add) return each([=](Vector sum, int64_t at) { Store(sum + Load(c + at), c + at); });
    return each([=](Vector sum, int64_t at) { Store(sum, c + at); });
  }
  if (p.add) each([=](Vector& sum, int64_t at) { sum += Load(c + at); });
  if (p.relu) return each([=](Vector sum, int64_t at) { Store(Rectify(sum), c + at); });
  each([=](Vector sum, int64_t at) { Store(Finish<Epilogue::kGate>(sum, gate, at), c + at); });
}

// Computes the tile whose corner is at row `first` and `column`, from the rows at `a`.
template <int Rows, int Vectors>
[[gnu::always_inline]] inline void MultiplyTile(const Gemm& p, const float* const (&a)[Rows],
                                                const float* b, int64_t first, int64_t column) {
  Vector sums[Rows][Vectors];
#pragma GCC unroll 4
  for (int v = 0; v < Vectors; ++v) {
    const Vector start = p.bias == nullptr ? Vector{} : Load(p.bias + column + (v * kLanes));
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) sums[r][v] = start;
  }

  const int64_t b_stride = p.b_stride;
  const int64_t* offset = p.a_depth;
  const int64_t* const last = offset + p.depth;
  do {
    Vector row[Vectors];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) row[v] = Load(b + (v * kLanes));
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      const Vector value = Broadcast(a[r][*offset]);
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) sums[r][v] += value * row[v];
    }
    b += b_stride;
  } while (++offset != last);

  if (p.columns % kLanes != 0) {
    Vector spilled[Rows * Vectors];
#pragma GCC unroll 32
    for (int i = 0; i < Rows * Vectors; ++i) spilled[i] = sums[i / Vectors][i % Vectors];
    StoreRagged(p, first, Rows, Vectors, spilled);
  } else {
    StoreTile(p, sums, first, column);
  }
}

// `p` is whole panels, or part of one. Computes the rows from `first` to `end`, a multiple of Rows.
template <int Rows, int Vectors>
[[gnu::noinline]] void MultiplyTiles(const Gemm& p, int64_t first, int64_t end) {
  for (; first < end; first += Rows) {
    const float* a[Rows];
#pragma GCC unroll 8
    for (int r = 0; r < Rows; ++r) {
      a[r] = p.a + p.a_rows[first + r];
      // Hides the common base, or the compiler adds it anew for each row at each step.
      asm("" : "+r"(a[r]));
    }
    const float* b = p.b;
    int64_t column = 0;
    do {
      MultiplyTile<Rows, Vectors>(p, a, b, first, column);
      b += p.b_panel_stride;
      column += kPanel;
    } while (Vectors == kPanelVectors && column < p.columns);
  }
}

template <int Vectors, int Rows = TileRows(Vectors)>
void MultiplyTilesOf(int64_t height, const Gemm& p, int64_t first, int64_t end) {
  if (height == Rows) {
    MultiplyTiles<Rows, Vectors>(p, first, end);
  } else if constexpr (Rows > 1) {
    MultiplyTilesOf<Vectors, Rows - 1>(height, p, first, end);
  }
}

// Tiles differ in height by one at most, since a low one would wait on the latency of its sums.
template <int Vectors = kPanelVectors>
void MultiplyBlock(const Gemm& p, int64_t first, int64_t end) {
  if constexpr (Vectors > 1) {
    if (p.columns <= (Vectors - 1) * kLanes) return MultiplyBlock<Vectors - 1>(p, first, end);
  }
  const int64_t rows = end - first;
  const int64_t tiles = CeilDivide(rows, TileRows(Vectors));
  const int64_t low = rows / tiles;
  const int64_t middle = first + ((rows % tiles) * (low + 1));
  if (middle > first) MultiplyTilesOf<Vectors>(low + 1, p, first, middle);
  MultiplyTilesOf<Vectors>(low, p, middle, end);
}

}  // namespace

void Multiply(const Gemm& gemm) {
  const int64_t depth_block = DepthBlock(gemm);
  // A shallow block is wide, so that B is read and the result is written in long runs.
  const int64_t column_block = Max(1, kBlockSize / kPanel / depth_block) * kPanel;
  Gemm part = gemm;
  for (int64_t k = 0; k < gemm.depth; k += depth_block) {
    part.depth = Min(depth_block, gemm.depth - k);
    part.a_depth = gemm.a_depth + k;
    part.add = gemm.add || k > 0;
    const bool last = k + part.depth == gemm.depth;
    part.relu = gemm.relu && last;
    for (int64_t first = 0, end = 0; first < gemm.rows; first = end) {
      // A short remainder joins the block before it.
      end = gemm.rows - first < kRowBlock * 3 / 2 ? gemm.rows : first + kRowBlock;
      for (int64_t j = 0; j < gemm.columns; j += part.columns) {
        const int64_t left = gemm.columns - j;
        part.columns = left < kPanel ? left : Min(column_block, left / kPanel * kPanel);
        part.b = gemm.b + (j / kPanel * gemm.b_panel_stride) + (k * gemm.b_stride);
        part.c = gemm.c + j;
        part.gate = gemm.gate != nullptr && last ? gemm.gate + j : nullptr;
        part.bias = gemm.bias != nullptr && k == 0 ? gemm.bias + j : nullptr;
        MultiplyBlock(part, first, end);
      }
    }
  }
}

}  // namespace hogpen::cpu::HOGPEN_ISA
