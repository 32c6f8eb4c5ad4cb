#include "algorithms/replay/priorities.h"

#include <algorithm>
#include <numeric>

namespace hogpen {
namespace {

constexpr int64_t kChildren = 8;  // A cache line.

}  // namespace

Priorities::Priorities(const Replay& replay)
    : replay_(replay), capacity_(replay.shape().capacity), seen_(replay.shape().lanes) {
  for (int64_t size = std::ssize(seen_) * capacity_; size > 1;) {
    size = (size + kChildren - 1) / kChildren;
    levels_.emplace_back(size * kChildren);
  }
  levels_.emplace_back(1);
}

// Each sum is taken anew, so that rounding cannot pile up.
void Priorities::SetLeaf(int lane, int64_t number, double priority) {
  int64_t index = (lane * capacity_) + (number % capacity_);
  levels_[0][index] = priority;
  for (size_t level = 1; level < levels_.size(); ++level) {
    index /= kChildren;
    const double* const children = &levels_[level - 1][index * kChildren];
    levels_[level][index] = std::reduce(children, children + kChildren);
  }
}

void Priorities::CatchUp() {
  for (int lane = 0; lane < std::ssize(seen_); ++lane) {
    const int64_t newest = replay_.newest(lane);
    for (int64_t number = std::max(seen_[lane], newest - capacity_) + 1; number <= newest;
         ++number) {
      SetLeaf(lane, number, replay_.HasStep(lane, number) ? highest_ : 0);
    }
    seen_[lane] = newest;
  }
}

std::optional<Priorities::Place> Priorities::Draw(Chance& chance, const ReturnSpan& span,
                                                  ReplayedStep& to) {
  while (levels_.back()[0] > 0) {
    double rest = levels_.back()[0] * static_cast<double>(chance.Bits() >> 11) * 0x1p-53;
    int64_t index = 0;
    for (size_t level = levels_.size() - 1; level-- > 0;) {
      const int64_t last = (index * kChildren) + kChildren - 1;
      for (index *= kChildren; index < last && rest >= levels_[level][index]; ++index)
        rest -= levels_[level][index];
    }
    // Rounding may lead beyond the last that has any.
    if (levels_[0][index] == 0) continue;
    const auto lane = static_cast<int>(index / capacity_);
    const int64_t number = seen_[lane] - ((seen_[lane] - (index % capacity_)) % capacity_);
    if (replay_.Read(lane, number, span, to)) return Place{lane, number, levels_[0][index]};
    SetLeaf(lane, number, 0);
  }
  return std::nullopt;
}

void Priorities::Set(const Place& place, double priority) {
  highest_ = std::max(highest_, priority);
  if (place.number > seen_[place.lane] - capacity_) SetLeaf(place.lane, place.number, priority);
}

}  // namespace hogpen
