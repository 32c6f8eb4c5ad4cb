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

// Packs a few tiles at a time, so that other work can go on between them.
class Packer {
 public:
  Packer(const float* base, const Depth& depth, bool left)
      : base_(base), depth_(depth), left_(left), along_(depth.lanes[0].kind != Lanes::kScattered) {}

  // Value (i, k) is at base + index[i] + depth.offsets[k], for `count` rows or columns, which are
  // kBlockColumns at most. Each 16 of those will have depth.tiles tiles, with zeros for all else.
  void Start(const int64_t* index, int64_t count, Tile* tiles);
  void Pack(int most);
  void Finish() { Pack(remaining_); }
  int remaining() const { return remaining_; }

 private:
  const float* base_;
  const Depth& depth_;
  bool left_;
  bool along_;
  const int64_t* index_ = nullptr;
  int64_t count_ = 0;
  Tile* tiles_ = nullptr;
  int strips_ = 0;
  int strip_ = 0;  // These two are of the next tile.
  int tile_ = 0;
  int remaining_ = 0;
  Lanes across_[kBlockColumns / kLanes];
};

}  // namespace hogpen::cpu::HOGPEN_ISA

#endif  // HOGPEN_ENGINES_CPU_BFLOAT16_PACKING_H_
