// The learner's part in an algorithm that has a replay: it takes every update, one after the other.
#ifndef HOGPEN_LEARNER_UPDATING_REPLAY_UPDATER_H_
#define HOGPEN_LEARNER_UPDATING_REPLAY_UPDATER_H_

#include <memory>

#include "actors/paced_replay.h"
#include "learner/layouts/layout.h"
#include "learner/updating/replay_batches.h"

namespace hogpen {

class ReplayUpdater {
 public:
  // Both outlive it.
  ReplayUpdater(const RunContext& run, Engine& engine);

  // Works until the run stops. Throws RunError if training diverges.
  void Serve();

 private:
  void Update();
  float TargetRate(int64_t step);
  void Count(const TrainingResult& result, int64_t age) const;

  const RunContext& run_;
  const LearnSettings& settings_;
  const PacedReplay& replay_;
  std::unique_ptr<const ReplayAlgorithm> algorithm_;
  size_t statistics_;
  std::unique_ptr<gpu::Stream> stream_;
  ReplayBatches batches_;
  std::unique_ptr<Trainer> trainer_;
  Track track_;
  const ReplayBatches::Batch* next_ = nullptr;
  int64_t target_period_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_UPDATING_REPLAY_UPDATER_H_
