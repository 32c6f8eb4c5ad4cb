#ifndef HOGPEN_ACTORS_TELEMETRY_TALLY_H_
#define HOGPEN_ACTORS_TELEMETRY_TALLY_H_

#include <atomic>

namespace hogpen {

// A number with one writer at a time, which therefore needs no locked instruction.
template <typename T>
class Tally {
 public:
  T get() const { return value_.load(std::memory_order_relaxed); }
  void Set(T value) { value_.store(value, std::memory_order_relaxed); }
  void Add(T amount) { Set(get() + amount); }

 private:
  std::atomic<T> value_{};
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_TELEMETRY_TALLY_H_
