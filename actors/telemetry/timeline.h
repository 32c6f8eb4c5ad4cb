// What each group of each actor, and each thread of the learner, spends its time on.
//
// Totals are always kept. With trace.enabled, so is every span inside the trace's window. Make the
// timeline before forking: it is in shared memory, and has no locks. Times are nanoseconds on the
// clock of Now().
#ifndef HOGPEN_ACTORS_TELEMETRY_TIMELINE_H_
#define HOGPEN_ACTORS_TELEMETRY_TIMELINE_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "actors/telemetry/shared_log.h"
#include "actors/telemetry/tally.h"
#include "common/config/config.h"
#include "common/process/shared_memory.h"
#include "gpu/trace/profiler.h"

namespace hogpen {

enum class Activity : uint8_t {
  kWaiting,
  kEnvironment,
  kInference,
  kBackward,
  kUpdate,
  kCopies,
  kFinished,  // Counts as nothing.
};

inline constexpr std::array kActivityNames = {"waiting",  "environment", "inference",
                                              "backward", "update",      "copies"};

// Indexed by Activity.
using ActivitySeconds = std::array<double, kActivityNames.size()>;

inline int64_t NowNanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct Period {
  int64_t begin = 0;
  int64_t end = 0;

  bool empty() const { return end <= begin; }
  Period Within(Period other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
};

class Timeline;

// A handle to one row of a timeline, which starts out waiting. One thread uses a row at a time.
class Track {
 public:
  Track() = default;  // Records nothing.

  // Ends the current activity and begins another. Returns Now(), so that a caller who needs the
  // time does not read the clock again.
  double Switch(Activity activity) const;

 private:
  friend class Timeline;

  Track(const Timeline* timeline, int row) : timeline_(timeline), row_(row) {}

  const Timeline* timeline_ = nullptr;
  int row_ = 0;
};

class Timeline {
 public:
  struct Span {
    Period period;
    int row = 0;
    Activity activity = Activity::kWaiting;
  };

  static constexpr int64_t kNever = std::numeric_limits<int64_t>::max();
  static constexpr int64_t kMaxSpans = 1'000'000;

  // With a `profiler`, the spans in the window are NVTX ranges too.
  Timeline(int actors, int groups, const TraceSettings& trace,
           const gpu::Profiler* profiler = nullptr);

  Track ActorTrack(int actor, int group) const { return {this, (actor * groups_) + group}; }
  // A row for one of the learner's threads, any of which may call this. Throws RunError if there
  // are more than a run could use.
  Track AddTrack(std::string_view name) const;

  // Only the time between these two counts.
  void Start() const;
  void Stop() const;

  // The run's time so far, and the part of it to be traced. They begin at kNever before Start.
  Period run() const;
  Period window() const;
  bool stopped() const { return shared_->stopped_at.load() != kNever; }

  // The actors' rows come first.
  int actor_rows() const { return actor_rows_; }
  int rows() const;
  std::string Name(int row) const { return rows_[row].name.data(); }

  // These are for after Stop. They include the activities that were cut short by it.
  ActivitySeconds Seconds(int row) const;
  std::vector<Span> Spans() const;
  int64_t dropped() const { return spans_.dropped(); }

 private:
  friend class Track;

  struct alignas(kCacheLine) Row {
    Tally<Activity> activity;
    Tally<int64_t> since;
    std::array<Tally<int64_t>, kActivityNames.size()> totals;
    bool in_range = false;
    uint64_t range = 0;  // NVTX's.
    std::array<char, 64> name{};
  };

  struct Shared {
    std::atomic<int64_t> started_at{kNever};
    std::atomic<int64_t> stopped_at{kNever};
    std::atomic<int> rows;
  };

  void Switch(int index, Activity activity, int64_t now) const;
  void Trace(int index, Activity next, int64_t now) const;

  int groups_;
  int actor_rows_;
  TraceSettings trace_;
  const gpu::Profiler* profiler_;
  SharedArray<Shared> shared_{1};
  SharedArray<Row> rows_;
  SharedLog<Span> spans_;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_TELEMETRY_TIMELINE_H_
