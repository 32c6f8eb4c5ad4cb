// A block of the right operand is packed once, and a strip of the left one's rows at a time goes by
// it. Two by two tiles of the result are multiplied at a time.
#include "engines/cpu/bfloat16/products.h"

#include <cstdint>

#include "engines/cpu/bfloat16/packing.h"
#include "engines/cpu/bfloat16/tiles.h"

namespace hogpen::cpu::HOGPEN_ISA {
namespace {

constexpr int kStrip = 2 * kLanes;
// A result of more floats is not in the second-level cache.
constexpr int64_t kCachedResult = 256 * 1024;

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
  const float* gate;
  RoundedOperand* rounded;
};

// `sums` has so many rows, which go to `offsets` in the result, from `column` on.
template <bool Add, Epilogue Kind>
void StoreSums(const Product& p, const Tile& sums, const int64_t* offsets, int64_t rows,
               int64_t column) {
  const Vector bias = p.bias == nullptr ? Vector{} : Load(p.bias + column);
  float* const result = p.result;
  const float* const gate = p.gate;
  // Stores would ask for the next square's lines one after the other.
  if (p.rows * p.columns > kCachedResult && column + kStrip < p.columns) {
    for (int64_t i = 0; i < rows; ++i)
      asm volatile("prefetchw %0" : : "m"(result[offsets[i] + column + kStrip]));
  }
  const auto store = [&](auto part) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < rows; ++i) {
      const int64_t at = offsets[i] + column;
      Vector value = sums.rows[i] + bias;
      if constexpr (Add) value += Load(result + at);
      part.Put(Finish<Kind>(value, gate, at), result + at);
    }
  };
  column + kLanes <= p.columns ? store(Whole{}) : store(Partial{FirstLanes(p.columns - column)});
}

template <bool Add>
auto StoreSumsOf(const Product& p) {
  if (p.gate != nullptr) return StoreSums<Add, Epilogue::kGate>;
  return p.relu ? StoreSums<Add, Epilogue::kRelu> : StoreSums<Add, Epilogue::kNone>;
}

// Two by two tiles of sums, on their way to the result.
class Sums {
 public:
  explicit Sums(const Product& p)
      : p_(p), store_(p.add ? StoreSumsOf<true>(p) : StoreSumsOf<false>(p)) {}

  // Stores all that are left, and returns the tiles for those of that place, row by row.
  Tile* Next(const int64_t* offsets, int64_t rows, int64_t column) {
    Finish();
    offsets_ = offsets;
    rows_ = rows;
    column_ = column;
    stored_ = 0;
    return tiles_;
  }

  void Store(int most) {
    for (; most > 0 && stored_ < kTiles; --most, ++stored_) {
      const int64_t row = stored_ / 2 * int64_t{kLanes};
      const int64_t column = column_ + (stored_ % 2 * int64_t{kLanes});
      if (row < rows_ && column < p_.columns)
        store_(p_, tiles_[stored_], offsets_ + row, Min(kLanes, rows_ - row), column);
    }
  }
  void Finish() { Store(kTiles); }

  static constexpr int kTiles = 4;

 private:
  Tile tiles_[kTiles];
  const Product& p_;
  decltype(&StoreSums<false, Epilogue::kNone>) store_;
  const int64_t* offsets_ = nullptr;
  int64_t rows_ = 0;
  int64_t column_ = 0;
  int stored_ = kTiles;
};

// What gives those sums. The second row or column of an operand's tiles follows the first's
// `count`.
struct Square {
  const Tile* left;
  const Tile* right;
  int count;
  int64_t rows;
  bool wide;
};

// The vector units are free while the tiles' unit works, so `meanwhile` is called at each step.
template <bool Tall, bool Wide, typename Meanwhile, typename Destination>
void MultiplyTiles(TileRegisters& registers, const Square& square, Meanwhile meanwhile,
                   Destination destination) {
  const auto [left, right, count, rows, wide] = square;
  registers.Zero<0>();
  if constexpr (Wide) registers.Zero<1>();
  if constexpr (Tall) registers.Zero<2>();
  if constexpr (Tall && Wide) registers.Zero<3>();
  for (int t = 0; t < count; ++t) {
    registers.Read<4>(left[t]);
    // A tall strip should stay in the first-level cache while the right operand goes by.
    registers.Read<6, Tall>(right[t]);
    registers.MultiplyAdd<0, 4, 6>();
    if constexpr (Wide) {
      registers.Read<7, Tall>(right[count + t]);
      registers.MultiplyAdd<1, 4, 7>();
    }
    if constexpr (Tall) {
      registers.Read<5>(left[count + t]);
      registers.MultiplyAdd<2, 5, 6>();
    }
    if constexpr (Tall && Wide) registers.MultiplyAdd<3, 5, 7>();
    meanwhile();
  }
  Tile* const sums = destination();
  registers.Write<0>(sums[0]);
  if constexpr (Wide) registers.Write<1>(sums[1]);
  if constexpr (Tall) registers.Write<2>(sums[2]);
  if constexpr (Tall && Wide) registers.Write<3>(sums[3]);
}

template <typename... Calls>
void MultiplySquare(TileRegisters& registers, const Square& square, Calls... calls) {
  if (square.rows > kLanes) {
    square.wide ? MultiplyTiles<true, true>(registers, square, calls...)
                : MultiplyTiles<true, false>(registers, square, calls...);
  } else {
    square.wide ? MultiplyTiles<false, true>(registers, square, calls...)
                : MultiplyTiles<false, false>(registers, square, calls...);
  }
}

// Without AMX: the rows of a square from `first` on.
template <int Rows, int Vectors>
void MultiplyPairs(const Square& square, int first, Tile* tiles) {
  Vector sums[Rows][Vectors] = {};
  const int half = first / kLanes;
  first %= kLanes;
  for (int t = 0; t < square.count; ++t) {
    const auto* const left =
        reinterpret_cast<const float*>(square.left[(half * square.count) + t].rows + first);
    for (int k = 0; k < kLanes; ++k) {
#pragma GCC unroll 8
      for (int r = 0; r < Rows; ++r) {
        const Vector pair = BroadcastPair(left + (r * kLanes) + k);
#pragma GCC unroll 2
        for (int v = 0; v < Vectors; ++v)
          sums[r][v] = AddPairs(sums[r][v], pair, square.right[(v * square.count) + t].rows[k]);
      }
    }
  }
#pragma GCC unroll 16
  for (int i = 0; i < Rows * Vectors; ++i)
    tiles[(2 * half) + (i % Vectors)].rows[first + (i / Vectors)] = sums[i / Vectors][i % Vectors];
}

struct VectorRegisters {};

template <typename Meanwhile, typename Destination>
void MultiplySquare(VectorRegisters& /*registers*/, const Square& square, Meanwhile /*meanwhile*/,
                    Destination destination) {
  constexpr int kRows = 8;
  Tile* const sums = destination();
  for (int first = 0; first < square.rows; first += kRows)
    (square.wide ? MultiplyPairs<kRows, 2> : MultiplyPairs<kRows, 1>)(square, first, sums);
}

// The columns from `first` to `end`, over one block of the depth.
template <typename Registers>
void MultiplyBlock(Registers& registers, const Product& p, const Depth& depth, const Tile* right,
                   int64_t first, int64_t end) {
  // One strip is packed while the other is multiplied, and its sums are stored later still.
  Tile left[2][2 * kBlockTiles];
  int64_t spare_index[kStrip];
  int64_t spare_offsets[2][kStrip];
  Packer packer(p.left.values, depth, /*left=*/true);
  const auto start_packing = [&](int64_t row) {
    const int64_t rows = Min(kStrip, p.rows - row);
    packer.Start(p.left.index.From(row, rows, spare_index), rows, left[row / kStrip % 2]);
  };
  Sums sums(p);
  const int count = depth.tiles;
  const auto stored = static_cast<int>(CeilDivide(Sums::kTiles, count));
  const int packed = end - first > kStrip ? 1 : 2;
  const auto meanwhile = [&] {
    sums.Store(stored);
    if (packer.remaining() > 0) packer.Pack(packed);
  };
  start_packing(0);
  for (int64_t row = 0; row < p.rows; row += kStrip) {
    packer.Finish();
    if (row + kStrip < p.rows) start_packing(row + kStrip);
    const int64_t rows = Min(kStrip, p.rows - row);
    const int64_t turn = row / kStrip % 2;
    const int64_t* const offsets = p.result_rows.From(row, rows, spare_offsets[turn]);
    for (int64_t column = first; column < end; column += kStrip) {
      MultiplySquare(registers,
                     {left[turn], right + ((column - first) / kLanes * count), count, rows,
                      end - column > kLanes},
                     meanwhile, [&] { return sums.Next(offsets, rows, column); });
    }
  }
  sums.Finish();
}

template <typename Registers>
void Compute(const Product& whole) {
  Registers registers;
  Tile own[kBlockColumns / kLanes * kBlockTiles];
  RoundedOperand* const kept = whole.rounded;
  Tile* right = kept != nullptr ? reinterpret_cast<Tile*>(kept->tiles) : own;
  const int64_t blocks = CeilDivide(whole.depth, kBlockDepth);
  const int64_t block = CeilDivide(whole.depth, blocks * kTileDepth) * kTileDepth;
  for (int64_t first = 0; first < whole.columns; first += kBlockColumns) {
    const int64_t columns = Min(kBlockColumns, whole.columns - first);
    for (int64_t k = 0; k < whole.depth; k += block) {
      const int64_t count = Min(block, whole.depth - k);
      int64_t spare[kBlockDepth];
      if (kept == nullptr || !kept->filled) {
        int64_t spare_index[kBlockColumns];
        const Depth depth(whole.right.depth.From(k, count, spare), count);
        Packer packer(whole.right.values, depth, /*left=*/false);
        packer.Start(whole.right.index.From(first, columns, spare_index), columns, right);
        packer.Finish();
      }
      Product part = whole;
      part.add = whole.add || k > 0;
      part.bias = k == 0 ? whole.bias : nullptr;
      if (k + count < whole.depth) {
        part.relu = false;
        part.gate = nullptr;
      }
      const Depth depth(whole.left.depth.From(k, count, spare), count);
      MultiplyBlock(registers, part, depth, right, first, first + columns);
      if (kept != nullptr) right += CeilDivide(columns, kLanes) * depth.tiles;
    }
  }
  if (kept != nullptr) kept->filled = true;
}

template <typename Registers>
void Multiply(const Gemm& gemm) {
  const Gemm& g = gemm;
  if (IsThin(g.columns, g.depth) ||
      (Lanes::Of(g.a_depth, g.depth).kind == Lanes::kScattered &&
       (g.rows < kLanes || Lanes::Of(g.a_rows, g.rows).kind == Lanes::kScattered))) {
    return HOGPEN_FLOAT32::kKernels.multiply(gemm);
  }
  Compute<Registers>({.rows = g.rows,
                      .columns = g.columns,
                      .depth = g.depth,
                      .left = {g.a, {g.a_rows}, {g.a_depth}},
                      .right = {g.b, {.panel_stride = g.b_panel_stride}, {.stride = g.b_stride}},
                      .result = g.c,
                      .result_rows = {g.c_rows},
                      .bias = g.bias,
                      .add = g.add,
                      .relu = g.relu,
                      .gate = g.gate,
                      .rounded = g.rounded});
}

template <typename Registers>
void Dot(const DotProducts& products) {
  const DotProducts& p = products;
  if (IsThin(p.outputs, p.depth)) return HOGPEN_FLOAT32::kKernels.dot(products);
  Compute<Registers>({.rows = p.rows,
                      .columns = p.outputs,
                      .depth = p.depth,
                      .left = {p.x, {.stride = p.depth}},
                      .right = {p.weight, {.stride = p.depth}},
                      .result = p.y,
                      .result_rows = {.stride = p.outputs},
                      .bias = p.bias,
                      .relu = p.relu,
                      .rounded = p.rounded});
}

}  // namespace

Kernels RoundingKernels(Bfloat16Unit unit) {
  const bool tiles = unit == Bfloat16Unit::kAmx;
  Kernels kernels = HOGPEN_FLOAT32::kKernels;
  kernels.name = tiles ? "AMX and AVX-512" : "AVX-512 BF16";
  kernels.rounds = true;
  kernels.multiply = tiles ? Multiply<TileRegisters> : Multiply<VectorRegisters>;
  kernels.dot = tiles ? Dot<TileRegisters> : Dot<VectorRegisters>;
  return kernels;
}

}  // namespace hogpen::cpu::HOGPEN_ISA
