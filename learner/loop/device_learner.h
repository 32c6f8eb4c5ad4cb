// A hold on the run's DeviceBatch: says what each iteration is to do, and counts what it did.
#ifndef HOGPEN_LEARNER_LOOP_DEVICE_LEARNER_H_
#define HOGPEN_LEARNER_LOOP_DEVICE_LEARNER_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "actors/collection/iteration.h"
#include "actors/tasks/task.h"
#include "engines/device_batch.h"
#include "envs/vector_environment.h"
#include "models/interface/model_interface.h"

namespace hogpen {

// What its feeders are given. The pixels that a normaliser needs as floats are sent as bytes, and
// the GPU converts them.
ObservationEncoder EncoderForGpu(const EnvironmentKind& kind, const ModelInterface& interface);

// All that it is given outlives it. Only the first actor's submits, or with several ranks the
// learner's, which then counts in that actor's record while the actor waits.
class DeviceLearner {
 public:
  DeviceLearner(const ActorContext& context, const EnvironmentKind& kind,
                const ModelInterface& interface);
  DeviceLearner(const DeviceLearner&) = delete;
  DeviceLearner& operator=(const DeviceLearner&) = delete;
  // A run that is stopped still counts the iterations that are changing its weights.
  ~DeviceLearner();

  DeviceBatch& batch() const { return *batch_; }

  // The iteration that starts at that step. With a replay, its steps have been counted if they were
  // taken on the host.
  void Submit(int64_t first);
  int in_flight() const { return static_cast<int>(submitted_.size()); }

  // Once batch() is Ready(): counts the oldest iteration. Throws RunError if training has diverged.
  void Count();
  // Forgets those in flight, which will never finish.
  void Abandon();

 private:
  void CountSteps(int64_t first, const BatchReport& report);

  ActorContext context_;
  const LoopPlan& plan_;
  const EnvironmentKind& kind_;
  bool plays_;  // Whether the batch steps the environments.
  DeviceBatchSpec::Share share_;
  std::shared_ptr<DeviceBatch> batch_;
  std::deque<BatchIteration> submitted_;  // In flight, oldest first.
  int last_updates_ = 0;
  std::optional<float> first_reward_;
  std::vector<InfoNumber> numbers_;  // Of environments on the GPU.
  std::vector<int> number_places_;
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_LOOP_DEVICE_LEARNER_H_
