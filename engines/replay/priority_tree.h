// Finds a replay's steps, each in proportion to its priority (Schaul et al., 2016).
//
// A new step has the highest priority so far. If none is ever set, all are found alike.
#ifndef HOGPEN_ENGINES_REPLAY_PRIORITY_TREE_H_
#define HOGPEN_ENGINES_REPLAY_PRIORITY_TREE_H_

#include <array>
#include <cstdint>

#include "common/any_device.h"
#include "common/chance.h"
#include "engines/replay/replay_view.h"
#include "engines/team.h"
#include "objectives/training_result.h"

namespace hogpen {

struct PriorityTree {
  static constexpr int kChildBits = 3;
  static constexpr int64_t kChildren = 1 << kChildBits;  // A cache line.
  static constexpr int kMostLevels = 16;

  // Sets `levels` and `starts`, and returns how many sums there are.
  int64_t LayOut(int64_t leaves) {
    for (levels = 1; leaves > 1; ++levels) {
      leaves = (leaves + kChildren - 1) / kChildren;
      starts.at(levels) = starts.at(levels - 1) + (leaves * kChildren);
    }
    return starts.at(levels - 1) + 1;
  }

  HOGPEN_ANY_DEVICE double total() const { return sums[starts[levels - 1]]; }

  // As ReplayView::Index numbers them. Rounding may lead to one whose priority is 0.
  HOGPEN_ANY_DEVICE int64_t Find(Chance& chance) const {
    Search search = Begin(chance);
    for (int level = levels - 2; level >= 0; --level) Descend(level, search);
    return search.index;
  }

  // Its steps, for one who makes many searches side by side.
  struct Search {
    double rest = 0;
    int64_t index = 0;
  };
  HOGPEN_ANY_DEVICE Search Begin(Chance& chance) const {
    return {total() * static_cast<double>(chance.Bits() >> 11) * 0x1p-53};
  }
  // Without a branch, which would be a toss of a coin.
  HOGPEN_ANY_DEVICE void Descend(int level, Search& search) const {
    const double* const children = sums + starts[level] + (search.index * kChildren);
    std::array<double, kChildren> before{};
    int child = 0;
    for (int i = 1; i < kChildren; ++i) {
      before[i] = before[i - 1] + children[i - 1];
      child += search.rest >= before[i] ? 1 : 0;
    }
    search = {search.rest - before[child], (search.index * kChildren) + child};
  }

  // Takes in what has been written since the last call. That may also have taken frames from a
  // lane's oldest steps, which follow its newest in the ring.
  template <typename Team>
  HOGPEN_TEAMWORK void CatchUp(const ReplayView& replay) const {
    for (int level = 0; level < levels; ++level, Team::Sync()) {
      // Near the top, each sum is over several lanes.
      if (level > 0 && starts[level] - starts[level - 1] <= replay.lanes * kChildren) {
        for (int64_t i = Team::member(); i < (starts[level] - starts[level - 1]) / kChildren;
             i += Team::size())
          Resum(level, i);
        continue;
      }
      for (int lane = Team::member(); lane < replay.lanes; lane += Team::size()) {
        const int64_t newest = replay.newest(lane);
        const int64_t end =
            newest + (newest + (2 * replay.stack) > replay.capacity ? 2 * replay.stack : 0);
        int64_t number =
            seen[lane] > newest - replay.capacity ? seen[lane] : newest - replay.capacity;
        for (int64_t done = -1; newest > seen[lane] && ++number <= end;) {
          const int64_t index = replay.Index(lane, number) >> (level * kChildBits);
          if (level > 0 && index != done) Resum(level, done = index);
          if (level > 0) continue;
          if (number <= newest) {
            sums[index] = replay.HasStep(lane, number) ? *highest : 0;
          } else if (!replay.HasStep(lane, number - replay.capacity)) {
            sums[index] = 0;
          }
        }
      }
    }
    for (int lane = Team::member(); lane < replay.lanes; lane += Team::size())
      seen[lane] = replay.newest(lane);
  }

  // Gives those of `count` rows that count the priority `of(row)`. A step that several of them have
  // gets the largest.
  template <typename Team, typename Priority>
  HOGPEN_TEAMWORK void Set(const int32_t* listed, const int64_t* leaves, int count,
                           const Priority& of) const {
    for (int level = -1; level < levels; ++level, Team::Sync()) {
      for (int row = Team::member(); row < count; row += Team::size()) {
        if (!Counts(listed[row])) continue;
        if (level < 0) sums[leaves[row]] = 0;
        if (level > 0) Resum(level, leaves[row] >> (level * kChildBits));
        if (level != 0) continue;
        const double priority = of(row);
        Team::Raise(sums[leaves[row]], priority);
        Team::Raise(*highest, priority);
      }
    }
  }

  // Each sum is taken anew, so that rounding cannot pile up.
  HOGPEN_ANY_DEVICE void Resum(int level, int64_t index) const {
    double sum = 0;
    for (int child = 0; child < kChildren; ++child)
      sum += sums[starts[level - 1] + (index * kChildren) + child];
    sums[starts[level] + index] = sum;
  }

  // The priority of each entry, and then sums over ever more of them, up to the total.
  double* sums = nullptr;
  int levels = 1;
  std::array<int64_t, kMostLevels> starts{};
  int64_t* seen = nullptr;  // The newest entry of each lane.
  double* highest = nullptr;
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_REPLAY_PRIORITY_TREE_H_
