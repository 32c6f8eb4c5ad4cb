// Draws a replay's steps, each in proportion to its priority (Schaul et al., 2016). One thread uses
// it.
//
// A new step has the highest priority so far. If none is ever set, all are drawn alike.
#ifndef HOGPEN_ALGORITHMS_REPLAY_PRIORITIES_H_
#define HOGPEN_ALGORITHMS_REPLAY_PRIORITIES_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "algorithms/replay/replay.h"
#include "common/chance.h"

namespace hogpen {

class Priorities {
 public:
  struct Place {
    int lane = 0;
    int64_t number = 0;
    double priority = 0;
  };

  // `replay` outlives it.
  explicit Priorities(const Replay& replay);

  // Takes in what has been written since the last call.
  void CatchUp();
  // Reads a step into `to`. Empty if there is none.
  std::optional<Place> Draw(Chance& chance, const ReturnSpan& span, ReplayedStep& to);
  // Does nothing if the slot has been rewritten.
  void Set(const Place& place, double priority);

 private:
  void SetLeaf(int lane, int64_t number, double priority);

  const Replay& replay_;
  int64_t capacity_;
  std::vector<int64_t> seen_;  // The newest slot of each lane.
  // The priority of each slot, and then sums over ever more of them, up to the total.
  std::vector<std::vector<double>> levels_;
  double highest_ = 1;
};

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_REPLAY_PRIORITIES_H_
