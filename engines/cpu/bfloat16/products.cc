// A block of the right operand is packed once, and a strip of the left one's rows at a time goes by
// it. Two by two tiles of the result stay in registers meanwhile.
#include "engines/cpu/bfloat16/products.h"

#include <cstdint>

#include "engines/cpu/bfloat16/packing.h"
#include "engines/cpu/bfloat16/tiles.h"

namespace hogpen::cpu::HOGPEN_ISA {
namespace {

constexpr int kStrip = 2 * kLanes;

// The offsets of an axis: from a table, or else of panels whose places are `stride` apart.
struct Spacing {
  // `spare` has room for `count`.
  const int64_t* From(int64_t first, int64_t count, int64_t* spare) const {
    if (table != nullptr) return table + first;
    for (int64_t i = first; i < first + count; ++i)
      spare[i - first] = panel_stride > 0 ? (i / kPanel * panel_stride) + (i % kPanel) : i * stride;
    return spare;
  }

  const int64_t* table = nullptr;
  int64_t stride = 1;
  int64_t panel_stride = 0;
};

struct Operand {
  const float* values;
  Spacing index;
  Spacing depth;
};

// As a Gemm.
struct Product {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  Operand left;
  Operand right;
  float* result;
  Spacing result_rows;
  const float* bias;
  bool add;
  bool relu;
};

// Sums that have left the registers, and where they go.
struct Sums {
  Tile tiles[2][2];
  int64_t row;
  int64_t column;
};

template <bool Add, bool Rectified>
void StoreSums(const Product& p, const Sums& sums) {
  const int64_t rows = Min(kStrip, p.rows - sums.row);
  int64_t spare[kStrip];
  const int64_t* const offsets = p.result_rows.From(sums.row, rows, spare);
  for (int64_t j = 0, column = sums.column; j < 2 && column < p.columns; ++j, column += kLanes) {
    const Vector bias = p.bias == nullptr ? Vector{} : Load(p.bias + column);
    float* const result = p.result + column;
    const auto store = [&](auto part) {
      for (int64_t half = 0; half < 2; ++half) {
        const Vector* const from = sums.tiles[half][j].rows;
        const int64_t count = Min(kLanes, rows - (half * kLanes));
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; ++i) {
          float* const to = result + offsets[(half * kLanes) + i];
          Vector value = from[i] + bias;
          if constexpr (Add) value += Load(to);
          if constexpr (Rectified) value = Rectify(value);
          part.Put(value, to);
        }
      }
    };
    column + kLanes <= p.columns ? store(Whole{}) : store(Partial{FirstLanes(p.columns - column)});
  }
}

void Deliver(const Product& p, const Sums& sums) {
  if (p.add) return p.relu ? StoreSums<true, true>(p, sums) : StoreSums<true, false>(p, sums);
  return p.relu ? StoreSums<false, true>(p, sums) : StoreSums<false, false>(p, sums);
}

// The second row or column of tiles follows the first one's `count`.
template <bool Tall, bool Wide>
void MultiplyTiles(TileRegisters& registers, const Tile* left, const Tile* right, int count) {
  registers.Zero<0>();
  if constexpr (Wide) registers.Zero<1>();
  if constexpr (Tall) registers.Zero<2>();
  if constexpr (Tall && Wide) registers.Zero<3>();
  for (int t = 0; t < count; ++t) {
    registers.Read<4>(left[t]);
    registers.Read<6>(right[t]);
    registers.MultiplyAdd<0, 4, 6>();
    if constexpr (Wide) {
      registers.Read<7>(right[count + t]);
      registers.MultiplyAdd<1, 4, 7>();
    }
    if constexpr (Tall) {
      registers.Read<5>(left[count + t]);
      registers.MultiplyAdd<2, 5, 6>();
    }
    if constexpr (Tall && Wide) registers.MultiplyAdd<3, 5, 7>();
  }
}

void Pack(const Operand& operand, int64_t first, int64_t end, const Depth& depth, bool left,
          Tile* tiles) {
  int64_t spare[kBlockColumns];
  PackTiles(operand.values, operand.index.From(first, end - first, spare), end - first, depth, left,
            tiles);
}

// The columns from `first` to `end`, over one block of the depth.
void MultiplyBlock(TileRegisters& registers, const Product& p, const Depth& left_depth,
                   const Depth& right_depth, int64_t first, int64_t end) {
  Tile left[2 * kBlockTiles];
  Tile right[kBlockColumns / kLanes * kBlockTiles];
  Pack(p.right, first, end, right_depth, /*left=*/false, right);
  Sums sums;
  bool waiting = false;
  const int count = left_depth.tiles;
  for (int64_t row = 0; row < p.rows; row += kStrip) {
    Pack(p.left, row, Min(row + kStrip, p.rows), left_depth, /*left=*/true, left);
    const bool tall = p.rows - row > kLanes;
    for (int64_t column = first; column < end; column += kStrip) {
      const Tile* const own = right + ((column - first) / kLanes * count);
      const bool wide = end - column > kLanes;
      if (tall) {
        (wide ? MultiplyTiles<true, true> : MultiplyTiles<true, false>)(registers, left, own,
                                                                        count);
      } else {
        (wide ? MultiplyTiles<false, true> : MultiplyTiles<false, false>)(registers, left, own,
                                                                          count);
      }
      // The vector units store the last sums while the tiles' unit works on these.
      if (waiting) Deliver(p, sums);
      registers.Write<0>(sums.tiles[0][0]);
      if (wide) registers.Write<1>(sums.tiles[0][1]);
      if (tall) registers.Write<2>(sums.tiles[1][0]);
      if (tall && wide) registers.Write<3>(sums.tiles[1][1]);
      sums.row = row;
      sums.column = column;
      waiting = true;
    }
  }
  if (waiting) Deliver(p, sums);
}

void Compute(const Product& whole) {
  TileRegisters registers;
  const int64_t blocks = CeilDivide(whole.depth, kBlockDepth);
  const int64_t block = CeilDivide(whole.depth, blocks * kTileDepth) * kTileDepth;
  for (int64_t first = 0; first < whole.columns; first += kBlockColumns) {
    for (int64_t k = 0; k < whole.depth; k += block) {
      const int64_t count = Min(block, whole.depth - k);
      Product part = whole;
      part.add = whole.add || k > 0;
      part.relu = whole.relu && k + count == whole.depth;
      part.bias = k == 0 ? whole.bias : nullptr;
      int64_t spare[2][kBlockDepth];
      MultiplyBlock(registers, part, Depth(whole.left.depth.From(k, count, spare[0]), count),
                    Depth(whole.right.depth.From(k, count, spare[1]), count), first,
                    Min(first + kBlockColumns, whole.columns));
    }
  }
}

// Rounding would take longer than multiplying floats does. The number of rows has no say, so that a
// row's outputs have the same bits in any batch.
bool IsThin(int64_t columns, int64_t depth) { return columns < kLanes || depth < kLanes; }

}  // namespace

void Multiply(const Gemm& gemm) {
  const Gemm& g = gemm;
  if (IsThin(g.columns, g.depth) ||
      (Lanes::Of(g.a_depth, g.depth).kind == Lanes::kScattered &&
       (g.rows < kLanes || Lanes::Of(g.a_rows, g.rows).kind == Lanes::kScattered))) {
    return HOGPEN_FLOAT32::kKernels.multiply(gemm);
  }
  Compute({.rows = g.rows,
           .columns = g.columns,
           .depth = g.depth,
           .left = {g.a, {g.a_rows}, {g.a_depth}},
           .right = {g.b, {.panel_stride = g.b_panel_stride}, {.stride = g.b_stride}},
           .result = g.c,
           .result_rows = {g.c_rows},
           .bias = g.bias,
           .add = g.add,
           .relu = g.relu});
}

void Dot(const DotProducts& products) {
  const DotProducts& p = products;
  if (IsThin(p.outputs, p.depth)) return HOGPEN_FLOAT32::kKernels.dot(products);
  Compute({.rows = p.rows,
           .columns = p.outputs,
           .depth = p.depth,
           .left = {p.x, {.stride = p.depth}},
           .right = {p.weight, {.stride = p.depth}},
           .result = p.y,
           .result_rows = {.stride = p.outputs},
           .bias = p.bias,
           .relu = p.relu});
}

}  // namespace hogpen::cpu::HOGPEN_ISA
