// Keeps the ranks of a run together while their actors work.
//
// In each round every rank reports its phase, its actors' counters and what those ask, so all
// decide alike when to start, to average, to answer and to stop. Only under learn.update=sync do
// actors ask, and so wait for a round. The weights are then averaged only at the end, against the
// rounding of unlike processors.
#ifndef HOGPEN_LEARNER_RANKS_AVERAGER_H_
#define HOGPEN_LEARNER_RANKS_AVERAGER_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "actors/exchange/sync_exchange.h"
#include "actors/telemetry/scoreboard.h"
#include "common/config/config.h"
#include "common/process/doorbell.h"
#include "engines/engine.h"
#include "learner/progress.h"
#include "learner/ranks/batch_reducer.h"
#include "learner/ranks/rank_group.h"

namespace hogpen {

// A rank goes through these in order, and may skip some.
enum class RankPhase : uint8_t {
  kStarting,
  kReady,     // Its actors can start.
  kIdle,      // They have taken their share of the steps.
  kStopping,  // It wants all ranks to stop.
  kHalted,    // Its counters and weights are final.
};

// One thread calls Serve, and the learner's the rest.
class Averager {
 public:
  // The model on the host must still be what ShareStart made it. There is a `reducer` if the
  // ranks make one batch.
  Averager(const Config& config, RankGroup& group, Engine& engine, const Scoreboard& scoreboard,
           BatchReducer* reducer = nullptr);

  // Stops the scoreboard when any rank is stopping or all are idle. Returns when all have halted,
  // and have the same weights unless one has failed. Throws RunError if a rank is lost.
  void Serve();

  void Enter(RankPhase phase);
  // The same, and tells how this rank is ending: the status, the reason and the signal of `own`.
  void Enter(RankPhase phase, const RunResult& own);

  bool all_ready() const { return all_ready_; }
  // That has interrupted any rank, or 0.
  int signal() const { return signal_; }
  // Rises while the actors wait for those of another rank, which that rank supervises.
  int64_t beats() const { return beats_; }

  // Once Serve has returned: gives `result` the worst ending of any rank, and the figures.
  void Conclude(RunResult& result) const;

 private:
  struct Report;

  std::vector<Report> ExchangeReports();
  void Average(bool last);
  void Answer(std::span<const Report> reports);
  std::span<const float> CurrentWeights();
  // Ends early if the phase is no longer `reported`, or if `answering` and the actors ask.
  void Rest(double seconds, RankPhase reported, bool answering);
  Doorbell& bell() { return sync_ != nullptr ? sync_->news() : own_bell_; }

  const Config& config_;
  RankGroup& group_;
  Engine& engine_;
  const Scoreboard& scoreboard_;
  BatchReducer* reducer_;
  const SyncExchange* sync_;  // Its own, or null.
  std::unique_ptr<gpu::Stream> stream_;
  std::vector<float> average_;  // The last one, which has the same bits on every rank.
  std::vector<float> sent_;
  double averaged_at_ = 0;
  std::atomic<bool> all_ready_ = false;
  std::atomic<int> signal_ = 0;
  std::atomic<int64_t> beats_ = 0;
  RunResult ending_;
  Doorbell own_bell_;

  std::mutex mutex_;  // Held to write the rest, and to read them together.
  std::atomic<RankPhase> phase_ = RankPhase::kStarting;
  RunResult own_ending_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_RANKS_AVERAGER_H_
