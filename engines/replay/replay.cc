#include "engines/replay/replay.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace hogpen {

Replay::Replay(const ReplayShape& shape)
    : newests_(static_cast<size_t>(shape.lanes) * ReplayView::kNewestStride),
      entries_(shape.lanes * shape.capacity * shape.entry_bytes()),
      view_{shape, entries_.bytes().data(), newests_.items().data()} {}

[[gnu::noinline]] bool Replay::ReadEntry(int lane, int64_t number, std::byte* to) const {
  const std::atomic_ref found(view_.Head(lane, number).number);
  if (found.load(std::memory_order_acquire) != number) return false;
  std::copy_n(view_.Entry(lane, number), view_.entry_bytes(), to);
  std::atomic_thread_fence(std::memory_order_acquire);
  return found.load(std::memory_order_relaxed) == number;
}

void Replay::Restore(int lane, int64_t number, const std::byte* entry) const {
  constexpr int64_t kAfter = sizeof(EntryHead::number);
  int64_t& own = view_.Head(lane, number).number;
  OneThread::Void(own);
  std::copy_n(entry + kAfter, view_.entry_bytes() - kAfter, view_.Entry(lane, number) + kAfter);
  OneThread::Publish(own, number);
  OneThread::Publish(view_.newest(lane), std::max(number, newest(lane)));
}

}  // namespace hogpen
