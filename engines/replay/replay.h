// A replay in the host's shared memory. Make it before forking.
//
// Actors write its lanes and draw from them at different times, with a barrier in between. Only
// saving reads at any time, and no one takes a lock for that.
#ifndef HOGPEN_ENGINES_REPLAY_REPLAY_H_
#define HOGPEN_ENGINES_REPLAY_REPLAY_H_

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "common/process/shared_memory.h"
#include "engines/replay/replay_view.h"

namespace hogpen {

class Replay {
 public:
  // Throws RunError if the system refuses the memory.
  explicit Replay(const ReplayShape& shape);

  const ReplayShape& shape() const { return view_; }
  const ReplayView& view() const { return view_; }

  // These three are for any time. The acquire pairs with OneThread::Publish.
  int64_t newest(int lane) const {
    return std::atomic_ref(view_.newest(lane)).load(std::memory_order_acquire);
  }
  // The number of the oldest entry that the lane may still have.
  int64_t oldest(int lane) const { return std::max<int64_t>(1, newest(lane) - view_.capacity + 1); }
  // False if it is gone, or was rewritten meanwhile.
  bool ReadEntry(int lane, int64_t number, std::byte* to) const;

  // Puts a whole entry in under a new number, as the lane's writer.
  void Restore(int lane, int64_t number, const std::byte* entry) const;

 private:
  SharedArray<int64_t> newests_;
  SharedMemory entries_;
  ReplayView view_;
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_REPLAY_REPLAY_H_
