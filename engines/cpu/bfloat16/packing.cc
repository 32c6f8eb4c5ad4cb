// Vectors run along whichever axis is contiguous. Along the depth they make a left tile, and across
// it a right one. Each is the other's transpose.
#include "engines/cpu/bfloat16/packing.h"

#include <cstdint>

namespace hogpen::cpu::HOGPEN_ISA {
namespace {

constexpr int kHalf = kLanes / 2;
using Half = float __attribute__((vector_size(sizeof(Vector) / 2)));

bool IsRun(const int64_t* offsets, int count) {
  if (offsets[count - 1] - offsets[0] != count - 1) return false;
  int64_t differences = 0;
  for (int i = 1; i < count; ++i) differences |= offsets[i] - offsets[0] - i;
  return differences == 0;
}

[[gnu::noinline]] Vector Gather(const float* base, const Lanes& lanes) {
  float values[kLanes] = {};
  for (int i = 0; i < lanes.count; ++i) values[i] = base[lanes.offsets[i]];
  return Load(values);
}

[[gnu::always_inline]] inline Vector LoadHalves(const float* low, const float* high) {
  return __builtin_shufflevector(Load<Half>(low), Load<Half>(high), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9,
                                 10, 11, 12, 13, 14, 15);
}

[[gnu::always_inline]] inline Vector LoadAny(const float* base, const Lanes& lanes) {
  switch (lanes.kind) {
    case Lanes::kNone:
      return Vector{};
    case Lanes::kWhole:
      return Load(base + lanes.offsets[0]);
    case Lanes::kStart:
      return Keep(FirstLanes(lanes.count), Load(base + lanes.offsets[0]));
    case Lanes::kHalves:
      return LoadHalves(base + lanes.offsets[0], base + lanes.offsets[kHalf]);
    case Lanes::kScattered:
      break;
  }
  return Gather(base, lanes);
}

// `row` gives each row of a tile that is whole.
template <typename Row>
[[gnu::always_inline]] inline void FillWhole(Tile& tile, bool transposed, Row row) {
  if (!transposed) {
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) tile.rows[i] = row(i);
    return;
  }
  TransposeSquare(row, tile.rows);
}

[[gnu::noinline]] void TransposeTile(Tile& tile) {
  FillWhole(tile, /*transposed=*/true, [&](int i) { return tile.rows[i]; });
}

void PackAlong(const float* base, const int64_t* index, int count, const Lanes& low,
               const Lanes& high, bool transposed, Tile& tile) {
  const bool alike = count == kLanes && low.kind == high.kind;
  if (alike && low.kind == Lanes::kWhole) {
    const float* const first = base + low.offsets[0];
    const float* const second = base + high.offsets[0];
    return FillWhole(tile, transposed, [&](int i) {
      return RoundInOrder(Load(first + index[i]), Load(second + index[i]));
    });
  }
  if (alike && low.kind == Lanes::kHalves) {
    const float* const at[] = {base + low.offsets[0], base + low.offsets[kHalf],
                               base + high.offsets[0], base + high.offsets[kHalf]};
    return FillWhole(tile, transposed, [&](int i) {
      return RoundInOrder(LoadHalves(at[0] + index[i], at[1] + index[i]),
                          LoadHalves(at[2] + index[i], at[3] + index[i]));
    });
  }
  for (int i = 0; i < kLanes; ++i) {
    tile.rows[i] = i < count
                       ? RoundInOrder(LoadAny(base + index[i], low), LoadAny(base + index[i], high))
                       : Vector{};
  }
  if (transposed) TransposeTile(tile);
}

// `depth` has `count` offsets that are left.
void PackAcross(const float* base, const Lanes& index, const int64_t* depth, int count,
                bool transposed, Tile& tile) {
  const float* const first = base + index.offsets[0];
  if (count >= kTileDepth && index.kind == Lanes::kWhole) {
    return FillWhole(tile, transposed, [&](int k) {
      return RoundInPairs(Load(first + depth[2 * k]), Load(first + depth[(2 * k) + 1]));
    });
  }
  if (count >= kTileDepth && index.kind == Lanes::kHalves) {
    const float* const second = base + index.offsets[kHalf];
    const auto load = [&](int k) { return LoadHalves(first + depth[k], second + depth[k]); };
    return FillWhole(tile, transposed,
                     [&](int k) { return RoundInPairs(load(2 * k), load((2 * k) + 1)); });
  }
  for (int k = 0; k < kTileDepth; k += 2) {
    tile.rows[k / 2] = RoundInPairs(k < count ? LoadAny(base + depth[k], index) : Vector{},
                                    k + 1 < count ? LoadAny(base + depth[k + 1], index) : Vector{});
  }
  if (transposed) TransposeTile(tile);
}

}  // namespace

Lanes Lanes::Of(const int64_t* offsets, int64_t count) {
  if (count <= 0) return {nullptr, 0, kNone};
  if (count < kLanes) {
    const auto few = static_cast<int>(count);
    return {offsets, few, IsRun(offsets, few) ? kStart : kScattered};
  }
  if (IsRun(offsets, kLanes)) return {offsets, kLanes, kWhole};
  const bool halves = IsRun(offsets, kHalf) && IsRun(offsets + kHalf, kHalf);
  return {offsets, kLanes, halves ? kHalves : kScattered};
}

Depth::Depth(const int64_t* offsets, int64_t count)
    : offsets(offsets),
      count(static_cast<int>(count)),
      tiles(static_cast<int>(CeilDivide(count, kTileDepth))) {
  for (int i = 0; i < 2 * tiles; ++i)
    lanes[i] = Lanes::Of(offsets + Min(i * kLanes, count), count - (i * kLanes));
}

void Packer::Start(const int64_t* index, int64_t count, Tile* tiles) {
  index_ = index;
  count_ = count;
  tiles_ = tiles;
  strips_ = static_cast<int>(CeilDivide(count, kLanes));
  strip_ = tile_ = 0;
  remaining_ = strips_ * depth_.tiles;
  for (int64_t s = 0; !along_ && s < strips_; ++s)
    across_[s] = Lanes::Of(index + (s * kLanes), count - (s * kLanes));
}

// In either order it reads few enough rows of memory at a time for the prefetchers to follow.
void Packer::Pack(int most) {
  for (; most > 0 && remaining_ > 0; --most, --remaining_) {
    Tile& tile = tiles_[(strip_ * depth_.tiles) + tile_];
    if (along_) {
      PackAlong(base_, index_ + (strip_ * kLanes),
                static_cast<int>(Min(count_ - (strip_ * kLanes), kLanes)), depth_.lanes[2 * tile_],
                depth_.lanes[(2 * tile_) + 1], !left_, tile);
      if (++tile_ < depth_.tiles) continue;
      tile_ = 0;
      ++strip_;
    } else {
      PackAcross(base_, across_[strip_], depth_.offsets + (tile_ * kTileDepth),
                 depth_.count - (tile_ * kTileDepth), left_, tile);
      if (++strip_ < strips_) continue;
      strip_ = 0;
      ++tile_;
    }
  }
}

}  // namespace hogpen::cpu::HOGPEN_ISA
