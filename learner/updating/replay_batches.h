// Draws batches from a replay, as a trainer takes them. One thread uses it.
//
// It has two, so that one can be drawn while a GPU trains on the other.
#ifndef HOGPEN_LEARNER_UPDATING_REPLAY_BATCHES_H_
#define HOGPEN_LEARNER_UPDATING_REPLAY_BATCHES_H_

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "algorithms/replay/priorities.h"
#include "algorithms/replay_algorithm.h"
#include "common/config/config.h"
#include "engines/engine.h"
#include "models/input_normalizer.h"

namespace hogpen {

class ReplayBatches {
 public:
  struct Batch {
    Table labels;
    std::vector<int32_t> rows;  // In inputs().
    std::vector<Priorities::Place> places;
    int64_t age = 0;  // The updates since its steps were taken, on average.
  };

  // The first four outlive it.
  ReplayBatches(const LearnSettings& settings, const ReplayAlgorithm& algorithm,
                const Replay& replay, Engine& engine, Random random);

  InputBuffer& inputs() const { return *inputs_; }

  // It lasts until the call after the next. Null if the replay has no step.
  const Batch* Draw();
  // With learn.replay.priority: `outputs` are those that the batch was trained with.
  void Prioritize(const Batch& batch, std::span<const float> outputs);

 private:
  void ReadNormalizers();
  void Weigh(const Batch& batch) const;

  const LearnSettings& settings_;
  const ReplayAlgorithm& algorithm_;
  const SharedModel& model_;
  Random random_;
  Priorities priorities_;
  InputNormalizer normalizer_;
  ReturnSpan span_;
  std::unique_ptr<InputBuffer> inputs_;
  std::vector<Batch> batches_;
  int64_t drawn_ = 0;
  std::vector<std::byte> action_;
  std::vector<uint8_t> mask_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_UPDATING_REPLAY_BATCHES_H_
