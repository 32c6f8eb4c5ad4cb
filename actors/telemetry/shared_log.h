// A bounded list in shared memory that any process adds to without locks.
//
// Make it before forking. A writer that dies leaves at worst an entry that is never read.
#ifndef HOGPEN_ACTORS_TELEMETRY_SHARED_LOG_H_
#define HOGPEN_ACTORS_TELEMETRY_SHARED_LOG_H_

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "common/process/shared_memory.h"

namespace hogpen {

template <typename T>
class SharedLog {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  // Memory is taken as entries are added.
  explicit SharedLog(int64_t capacity) : capacity_(capacity), memory_(capacity * sizeof(Slot)) {}

  // Returns the entry's place, or -1 if the log is full.
  int64_t Add(const T& entry) const {
    const int64_t place = offered_->fetch_add(1, std::memory_order_relaxed);
    if (place >= capacity_) return -1;
    slot(place).entry = entry;
    std::atomic_ref(slot(place).written).store(true, std::memory_order_release);
    return place;
  }

  // For a place that Add has returned.
  const T& operator[](int64_t place) const { return slot(place).entry; }

  std::vector<T> Read() const {
    std::vector<T> entries;
    const int64_t count = std::min(offered_->load(), capacity_);
    for (int64_t place = 0; place < count; ++place) {
      // Pairs with the release in Add.
      if (std::atomic_ref(slot(place).written).load(std::memory_order_acquire)) {
        entries.push_back(slot(place).entry);
      }
    }
    return entries;
  }

  int64_t dropped() const { return std::max<int64_t>(offered_->load() - capacity_, 0); }

 private:
  struct Slot {
    T entry;
    bool written;
  };

  Slot& slot(int64_t place) const { return reinterpret_cast<Slot*>(memory_.bytes().data())[place]; }

  int64_t capacity_;
  SharedMemory memory_;
  SharedArray<std::atomic<int64_t>> offered_{1};
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_TELEMETRY_SHARED_LOG_H_
