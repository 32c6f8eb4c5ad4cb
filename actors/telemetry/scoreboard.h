// What the learner and its actors tell each other, in shared memory and without locks.
//
// Make it before forking. Any process or thread may read anything.
//
// A run of several ranks has a scoreboard on each, with recent copies of the others' records. Each
// rank numbers its own steps, counting on from the run's steps at its launch. Ranks that make one
// batch number theirs together instead, and each one's share is then all of them.
#ifndef HOGPEN_ACTORS_TELEMETRY_SCOREBOARD_H_
#define HOGPEN_ACTORS_TELEMETRY_SCOREBOARD_H_

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "actors/telemetry/episode_log.h"
#include "actors/telemetry/info_log.h"
#include "actors/telemetry/latency_histogram.h"
#include "actors/telemetry/tally.h"
#include "actors/telemetry/tiered_sum.h"
#include "common/config/config.h"
#include "common/process/doorbell.h"
#include "common/process/shared_memory.h"

namespace hogpen {

enum class ActorPhase : uint8_t { kStarting, kReady, kFinished, kFailed };

inline constexpr int kMaxStatistics = 14;

// Of one actor, or summed over all.
struct Totals {
  int64_t steps = 0;
  int64_t episodes = 0;
  TieredSum return_sum;
  int64_t gradients = 0;
  TieredSum loss_sum;
  int64_t updates = 0;
  int64_t lag_sum = 0;
  int64_t lag_max = 0;
  int64_t restarts = 0;
  // Sums of LoopPlan::Statistics over `reports` updates, in this launch.
  int64_t reports = 0;
  std::array<TieredSum, kMaxStatistics> statistics{};

  Totals& operator+=(const Totals& other);
  bool operator==(const Totals&) const = default;
};

// The actor writes all of this but its restarts, which the learner counts, and the policy lag,
// which whoever applies its gradients writes. A replacement carries the record on.
class alignas(kCacheLine) ActorRecord {
 public:
  Tally<int64_t> steps;
  Tally<int64_t> beats;  // Rises while the actor runs, or waits on someone else.
  Tally<int64_t> episodes;
  TieredTally return_sum;
  Tally<int64_t> gradients;
  TieredTally loss_sum;
  Tally<int64_t> updates;
  Tally<int64_t> lag_sum;
  Tally<int64_t> lag_max;
  Tally<int64_t> restarts;
  Tally<int64_t> reports;
  std::array<TieredTally, kMaxStatistics> statistics;
  Tally<int64_t> rounds;      // Rollouts begun under lockstep, since Scoreboard::first_step().
  Tally<double> finished_at;  // By Now().
  // Of a step for backprop, else of a request for actions.
  LatencyHistogram latencies;
  EpisodeLog last_episodes;
  // In this launch: whether any reward was not zero, and whether any step has paid another than the
  // first or has terminated its episode.
  Tally<bool> rewarded;
  Tally<bool> told_apart;

  // `lag` is the number of updates between acting and applying what was learned from it.
  void CountUpdate(int64_t lag);
  Totals totals() const;
  void SetTotals(const Totals& totals);

  // Whoever sees a phase sees all that the actor wrote before it: this pairs with Enter's release.
  ActorPhase phase() const { return phase_.load(std::memory_order_acquire); }
  // In ActorPhase::kFailed: why, and whether a replacement would only fail the same way.
  std::string error() const { return error_.data(); }
  bool lasting() const { return lasting_; }

 private:
  friend class Scoreboard;

  std::atomic<ActorPhase> phase_{ActorPhase::kStarting};
  std::array<char, 2048> error_{};
  bool lasting_ = false;
};

// In seconds.
struct Latency {
  double median = 0;
  double p99 = 0;
};

class Scoreboard {
 public:
  explicit Scoreboard(int actors, Rank rank = {}, bool one_batch = false)
      : actors_(actors),
        rank_(rank),
        one_batch_(one_batch),
        records_(actors_ * rank.count),
        info_(actors_) {}

  // Of every rank in turn, and of this one.
  std::span<ActorRecord> all_records() const { return records_.items(); }
  std::span<ActorRecord> records() const {
    return all_records().subspan(rank_.index * actors_, actors_);
  }
  Totals Sum() const;
  Totals OwnSum() const;
  int64_t Steps() const;  // Those of Sum(), for less work.
  // These two are over this rank's actors in this launch, and empty if there is nothing yet.
  std::optional<Latency> Latencies() const;
  std::optional<RecentEpisodes> Recent() const;
  InfoTotals Info() const;  // Of the same actors.

  // For an actor.
  InfoLog& info(int actor) const { return info_.items()[actor]; }
  void Enter(int actor, ActorPhase phase) const;
  void Fail(int actor, std::string_view error, bool lasting = false) const;
  // Blocks until Start or Stop.
  void AwaitStart() const;
  // Takes the next `count` of the run's steps and returns the number of the first, from 0.
  int64_t Claim(int64_t count) const {
    return shared_->claimed.fetch_add(count, std::memory_order_relaxed);
  }
  // The number at which this rank has taken its share of a run of `steps`.
  int64_t ShareOf(int64_t steps) const;
  // How far the run is at this rank's `step`, if all ranks keep pace.
  int64_t RunStep(int64_t step) const;
  // Where claims last started from, and how many launches of the run came before this one.
  int64_t first_step() const { return shared_->first_step.load(); }
  int launch() const { return shared_->launch.load(); }
  bool started() const { return shared_->started.load(); }
  bool stopping() const { return shared_->stopping.load(std::memory_order_relaxed); }

  // For the learner.
  // These two need that no actor is at work. With fewer actors now, some take on several records.
  void Restore(std::span<const Totals> actors, int launch) const;
  // The number that follows the steps which this rank has taken.
  int64_t StepsTaken() const;
  // The same, when its actors' records have `own_steps` in all.
  int64_t StepsTaken(int64_t own_steps) const;
  // Makes the steps that were claimed and never taken available again.
  void ReleaseClaims() const;
  void Start() const;
  void Stop() const;
  // Rung on Stop and whenever an actor changes phase.
  Doorbell& news() const { return shared_->news; }

 private:
  struct Shared {
    alignas(kCacheLine) std::atomic<int64_t> claimed;
    alignas(kCacheLine) std::atomic<bool> started;
    std::atomic<bool> stopping;
    std::atomic<int64_t> first_step;
    std::atomic<int64_t> steps_at_launch;
    std::atomic<int64_t> own_steps_at_launch;
    std::atomic<int> launch;
    Doorbell start;
    alignas(kCacheLine) Doorbell news;
  };

  // Those whose steps are numbered together with this rank's.
  std::span<ActorRecord> numbered() const { return one_batch_ ? all_records() : records(); }

  size_t actors_;
  Rank rank_;
  bool one_batch_;
  SharedArray<ActorRecord> records_;
  SharedArray<InfoLog> info_;
  SharedArray<Shared> shared_{1};
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_TELEMETRY_SCOREBOARD_H_
