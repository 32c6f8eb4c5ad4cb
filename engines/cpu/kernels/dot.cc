// A linear layer straight from PyTorch's layout: vectors run along the depth, and a tile adds up
// its lanes at the end.
#include "engines/cpu/kernels/functions.h"
#include "engines/cpu/kernels/simd.h"

namespace hogpen::cpu::HOGPEN_ISA {
namespace {

constexpr int kTileRows = kRegisters == 32 ? 6 : 3;
constexpr int kTileOutputs = 4;  // A Quad.
// A tile's weights stay in the first-level cache, and a block of inputs in the second.
constexpr int64_t kDepthBlock = 64 * kLanes;
constexpr int64_t kDotRowBlock = 66;

// Adds the depths from `begin` to `end` to the tile whose corner is at `row` and `output`.
template <int Rows>
void DotTile(const DotProducts& p, int64_t row, int64_t output, int64_t begin, int64_t end) {
  const int64_t outputs = Min(kTileOutputs, p.outputs - output);
  const float* weight[kTileOutputs];
  const float* x[Rows];
  Vector sums[Rows][kTileOutputs];
#pragma GCC unroll 4
  for (int o = 0; o < kTileOutputs; ++o) {
    weight[o] = p.weight + ((output + Min(o, outputs - 1)) * p.depth);
#pragma GCC unroll 6
    for (int r = 0; r < Rows; ++r) sums[r][o] = Vector{};
  }
#pragma GCC unroll 6
  for (int r = 0; r < Rows; ++r) x[r] = p.x + ((row + r) * p.depth);

  const int64_t ahead = kTileOutputs * p.depth;
  const auto step = [&](int64_t k, auto load) __attribute__((always_inline)) {
    Vector inputs[Rows];
#pragma GCC unroll 6
    for (int r = 0; r < Rows; ++r) inputs[r] = load(x[r] + k);
#pragma GCC unroll 4
    for (int o = 0; o < kTileOutputs; ++o) {
      const Vector weights = load(weight[o] + k);
      // The next tile's, which another core may have written last.
      if constexpr (kLanes == 16) __builtin_prefetch(weight[o] + k + ahead, 0, 2);
#pragma GCC unroll 6
      for (int r = 0; r < Rows; ++r) sums[r][o] += inputs[r] * weights;
    }
  };
  int64_t k = begin;
  for (; k + kLanes <= end; k += kLanes) step(k, [](const float* from) { return Load(from); });
  if (k < end) {
    step(k, [mask = FirstLanes(end - k)](const float* from) { return Keep(mask, Load(from)); });
  }

#pragma GCC unroll 6
  for (int r = 0; r < Rows; ++r) {
    float* y = p.y + ((row + r) * p.outputs) + output;
    Quad total = SumEach(sums[r]);
    total += Load<Quad>(begin == 0 ? p.bias + output : y);
    if (p.relu && end == p.depth) total = Rectify(total);
    if (outputs == kTileOutputs) {
      Store(total, y);
    } else {
      y[0] = total[0];
      if (outputs > 1) y[1] = total[1];
      if (outputs > 2) y[2] = total[2];
    }
  }
}

template <int Rows = kTileRows>
void DotRows(const DotProducts& p, int64_t row, int64_t last, int64_t output, int64_t begin,
             int64_t end) {
  for (; row + Rows <= last; row += Rows) DotTile<Rows>(p, row, output, begin, end);
  if constexpr (Rows > 1) DotRows<Rows - 1>(p, row, last, output, begin, end);
}

}  // namespace

void Dot(const DotProducts& products) {
  for (int64_t row = 0; row < products.rows; row += kDotRowBlock) {
    const int64_t last = Min(row + kDotRowBlock, products.rows);
    for (int64_t k = 0; k < products.depth; k += kDepthBlock) {
      for (int64_t output = 0; output < products.outputs; output += kTileOutputs) {
        DotRows(products, row, last, output, k, Min(k + kDepthBlock, products.depth));
      }
    }
  }
}

}  // namespace hogpen::cpu::HOGPEN_ISA
