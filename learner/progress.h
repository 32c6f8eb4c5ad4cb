// How a run is going, and how it went.
#ifndef HOGPEN_LEARNER_PROGRESS_H_
#define HOGPEN_LEARNER_PROGRESS_H_

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "actors/telemetry/scoreboard.h"
#include "actors/telemetry/timeline.h"
#include "learner/evaluation/evaluator.h"

namespace hogpen {

// The counters at one moment.
struct Sample {
  double seconds = 0;  // Since the actors started.
  Totals totals;
  std::optional<RecentEpisodes> recent;
  InfoTotals info;
};

// What happened between two samples. A mean of nothing is empty.
struct Interval {
  Interval(const Sample& from, const Sample& to);

  double steps_per_second = 0;
  std::optional<double> mean_return;  // Of the training episodes that ended.
  std::optional<double> loss;
  std::optional<double> policy_lag;
  std::optional<std::array<double, kMaxStatistics>> statistics;  // As the task names them.
  std::map<std::string, double> info;
  std::map<std::string, double> final_info;
};

// Samples of one launch, ever further apart, so that a short run has many and a long one not too
// many.
class History {
 public:
  History() = default;
  explicit History(const Sample& start) : samples_{start} {}

  // Returns whether it is kept. The last one always is.
  bool Add(const Sample& sample, bool last = false);
  const std::vector<Sample>& samples() const { return samples_; }
  // The last sample by `share` of the launch's steps.
  const Sample& At(double share) const;

 private:
  std::vector<Sample> samples_{Sample()};
};

// From best to worst.
enum class RunStatus : uint8_t { kFinished, kInterrupted, kFailed };

struct ActorResult {
  int64_t steps = 0;
  int64_t restarts = 0;
};

// Where a run's time went.
struct TimeSpent {
  TimeSpent() = default;
  explicit TimeSpent(const Timeline& timeline);

  ActivitySeconds actors{};                                      // Summed over all their groups.
  std::vector<std::pair<std::string, ActivitySeconds>> learner;  // By track.
};

// How much of what the machine can do a run has used, in operations or bytes a second.
struct Limit {
  bool bus = false;  // From host memory to the GPU. Otherwise, float32 multiply-adds.
  double achieved = 0;
  double peak = 0;

  double share() const { return achieved / peak; }
};

struct Bottleneck {
  std::string name;  // "environment", "model", "copies" or "waiting".
  double share = 0;  // Of the time of the actors' threads, or of the bus.
  std::string advice;
};

struct RanksResult {
  int64_t averages = 0;
  double seconds = 0;                   // That they took in all, while actors went on.
  std::optional<uint64_t> fingerprint;  // Of this rank's weights after the last.
  std::string carrier;  // What added up the gradients of a batch on the GPU, and why.
};

struct RunResult {
  RunStatus status = RunStatus::kFinished;
  std::string reason;  // The stop key that was reached, the signal, or the error.
  int signal = 0;
  double startup_seconds = 0;
  Sample end;
  History history;
  std::vector<ActorResult> actors;
  std::optional<Latency> latency;
  std::string engine_description;
  std::optional<Evaluation> eval;
  std::optional<RanksResult> ranks;
  int resumes = 0;
  int eval_restarts = 0;
  TimeSpent time;
  std::optional<Limit> limit;
  std::optional<Bottleneck> bottleneck;
  std::vector<std::string> cautions;     // With the signs of trouble.
  std::vector<std::string> trace_notes;  // What the trace lacks, and why.

  Interval Overall() const { return {Sample{}, end}; }
};

std::string NameOf(RunStatus status);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_PROGRESS_H_
