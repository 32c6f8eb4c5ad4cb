// The memory of a DrawView, as one block that can be copied to a GPU.
#ifndef HOGPEN_ENGINES_REPLAY_DRAW_MEMORY_H_
#define HOGPEN_ENGINES_REPLAY_DRAW_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "common/random.h"
#include "common/spaces/table.h"
#include "engines/batch_plan.h"
#include "engines/program.h"
#include "engines/replay/draw_view.h"
#include "engines/replay/replay.h"

namespace hogpen {

class DrawMemory {
 public:
  static size_t Bytes(const Program& program, const BatchPlan& plan, const ReplayShape& shape);

  // `key` is that of the first slot, for any purpose. Several may have the same `storage`, of
  // Bytes(), and one of them calls Reset. Without it the memory is its own, and is reset.
  DrawMemory(const Program& program, const BatchPlan& plan, const Replay& replay, StreamKey key,
             std::byte* storage = nullptr);

  // Gives the tree all that the replay holds now, with equal priorities.
  void Reset() const;

  std::span<std::byte> bytes() const { return table_.bytes(); }

  // Over bytes() or a copy of them. It has no normaliser yet.
  DrawView View(std::byte* memory, std::byte* rows, const Table& labels) const;

 private:
  enum Field : uint8_t { kSums, kSeen, kHighest, kStates, kRuns, kListed, kLeaves, kDrawn, kAges };

  DrawView view_;
  std::vector<StateCopy> states_;
  std::vector<FloatRun> runs_;
  Table table_;
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_REPLAY_DRAW_MEMORY_H_
