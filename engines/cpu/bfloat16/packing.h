// Rounds a block of either operand of a product into tiles.
#ifndef HOGPEN_ENGINES_CPU_BFLOAT16_PACKING_H_
#define HOGPEN_ENGINES_CPU_BFLOAT16_PACKING_H_

#include <cstdint>

#include "engines/cpu/bfloat16/tiles.h"

namespace hogpen::cpu::HOGPEN_ISA {

inline constexpr int kBlockTiles = 8;  // Along the depth.
inline constexpr int kBlockDepth = kBlockTiles * kTileDepth;
inline constexpr int kBlockColumns = 256;

// Up to a vector's worth of offsets, and how to read the floats that lie at them.
struct Lanes {
  enum Kind : uint8_t { kNone, kWhole, kStart, kHalves, kScattered };

  static Lanes Of(const int64_t* offsets, int64_t count);

  const int64_t* offsets;
  int count;
  Kind kind;
};

// A block of an operand's depth.
struct Depth {
  Depth(const int64_t* offsets, int64_t count);

  const int64_t* offsets;
  int count;
  int tiles;
  Lanes lanes[2 * kBlockTiles];
};

// Value (i, k) is at base + index[i] + depth.offsets[k], for `count` rows or columns, which are
// kBlockColumns at most. Writes depth.tiles tiles for each 16 of those, with zeros for all else.
void PackTiles(const float* base, const int64_t* index, int64_t count, const Depth& depth,
               bool left, Tile* tiles);

}  // namespace hogpen::cpu::HOGPEN_ISA

#endif  // HOGPEN_ENGINES_CPU_BFLOAT16_PACKING_H_
