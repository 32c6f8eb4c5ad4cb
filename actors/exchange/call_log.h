// The methods that a run's caller has asked to have called on every training environment.
//
// Make it before forking. The learner adds to it, and each group of an actor makes the calls in
// their order. So a replacement brings its new environments up to date by starting at the first.
#ifndef HOGPEN_ACTORS_EXCHANGE_CALL_LOG_H_
#define HOGPEN_ACTORS_EXCHANGE_CALL_LOG_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/process/shared_memory.h"
#include "envs/vector_environment.h"

namespace hogpen {

class CallLog {
 public:
  // For the learner. `call` is as VectorEnvironment::Call takes it. Throws UsageError if there is
  // no room for it.
  void Add(std::string_view call) const;
  // Of the last, once so many slots have had it: why it failed, or an empty text.
  std::optional<std::string> Outcome(int64_t slots) const;

  // For an actor: makes those after the first `made`, on a vector of so many slots.
  void CatchUp(int64_t& made, VectorEnvironment& environments, int slots) const {
    while (made < shared_->count.load(std::memory_order_acquire))
      Make(entries_[made++], environments, slots);
  }

 private:
  struct Entry {
    int64_t first = 0;  // Of its text.
    int64_t size = 0;
    std::atomic<int64_t> slots;  // That have had it.
    std::atomic<bool> failed;
  };
  struct Shared {
    std::atomic<int64_t> count;  // Stored after the entry.
    std::array<char, 2048> failure;
  };

  void Make(Entry& entry, VectorEnvironment& environments, int slots) const;

  static constexpr int64_t kMostCalls = 1 << 16;
  SharedArray<Entry> entries_{kMostCalls};
  SharedArray<char> texts_{size_t{1} << 26};
  SharedArray<Shared> shared_{1};
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_EXCHANGE_CALL_LOG_H_
