// The last training episodes of an actor, and their means over all actors.
#ifndef HOGPEN_ACTORS_TELEMETRY_EPISODE_LOG_H_
#define HOGPEN_ACTORS_TELEMETRY_EPISODE_LOG_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>

#include "actors/telemetry/tally.h"

namespace hogpen {

struct RecentEpisodes {
  double mean_return = 0;
  double mean_length = 0;
};

// It has one writer. A reader may get an entry that is being replaced as parts of two episodes.
class EpisodeLog {
 public:
  static constexpr int kSize = 100;

  // Of the last kSize episodes in all the logs. Empty if there is none.
  static std::optional<RecentEpisodes> Recent(std::span<const EpisodeLog* const> logs);

  // `step` is the number of the run's step at which it ended.
  void Add(int64_t step, double score, int64_t length) {
    const int64_t count = count_.load(std::memory_order_relaxed);
    Entry& entry = entries_[count % kSize];
    entry.step.Set(step);
    entry.score.Set(score);
    entry.length.Set(length);
    count_.store(count + 1, std::memory_order_release);  // Pairs with the acquire in Recent.
  }

 private:
  struct Entry {
    Tally<int64_t> step;
    Tally<double> score;
    Tally<int64_t> length;
  };

  std::atomic<int64_t> count_{0};
  std::array<Entry, kSize> entries_;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_TELEMETRY_EPISODE_LOG_H_
