// Work on rows that is written once, for one thread of the host and for a block of a GPU.
//
// All threads of a team make the same calls. What they write is seen by the others after Sync. The
// team of a GPU is in engines/cuda/kernels/block_team.h.
#ifndef HOGPEN_ENGINES_TEAM_H_
#define HOGPEN_ENGINES_TEAM_H_

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>

#ifdef __CUDACC__
#define HOGPEN_TEAMWORK __device__
#else
#define HOGPEN_TEAMWORK
#endif

namespace hogpen {

struct OneThread {
  static int member() { return 0; }
  static int size() { return 1; }
  static void Sync() {}

  static void Copy(void* to, const void* from, int64_t bytes) {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }
  static bool Same(const void* a, const void* b, int64_t bytes) {
    return std::memcmp(a, b, bytes) == 0;
  }
  // For numbers that are not negative.
  static void Raise(double& place, double value) { place = std::max(place, value); }

  // These two frame a write that another process may be reading. The acquire keeps the write from
  // coming first, so a reader who sees any of it sees the 0. The release pairs with that reader's
  // acquire.
  static void Void(int64_t& number) {
    std::atomic_ref(number).exchange(0, std::memory_order_acq_rel);
  }
  static void Publish(int64_t& number, int64_t value) {
    std::atomic_ref(number).store(value, std::memory_order_release);
  }
};

}  // namespace hogpen

#endif  // HOGPEN_ENGINES_TEAM_H_
