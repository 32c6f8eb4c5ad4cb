// An actor's hold on the run's DeviceBatch: says what each turn is to do, and counts what it did.
#ifndef HOGPEN_ACTORS_DEVICE_LEARNER_H_
#define HOGPEN_ACTORS_DEVICE_LEARNER_H_

#include <memory>
#include <optional>
#include <vector>

#include "actors/task.h"
#include "actors/turn.h"
#include "algorithms/algorithm.h"
#include "engines/device_batch.h"
#include "envs/vector_environment.h"

namespace hogpen {

// Whether a learn run keeps its batch on the GPU. Its device, engine and layout are resolved.
bool HasDeviceBatch(const Config& config);

// Whether that batch steps its environments too, which are then a C++ header.
bool PlaysOnDevice(const Config& config);

// All that it is given outlives it. Only the first actor submits.
class DeviceLearner {
 public:
  DeviceLearner(const ActorContext& context, const EnvironmentKind& kind,
                const ModelInterface& interface, std::optional<float> byte_scale = std::nullopt);
  DeviceLearner(const DeviceLearner&) = delete;
  DeviceLearner& operator=(const DeviceLearner&) = delete;
  // A run that is stopped still counts the turns that are changing its weights.
  ~DeviceLearner();

  DeviceBatch& batch() const { return *batch_; }
  BatchTurn Describe(const Turn& turn) const;

  void Submit(const Turn& turn);
  int in_flight() const { return static_cast<int>(turns_.size()); }
  // Waits for the oldest turn, and counts it. Throws RunError if training has diverged.
  Routine Finish();
  // The same, once batch() is Ready().
  void Count();

 private:
  void CountSteps(const BatchTurn& turn, const BatchReport& report);

  ActorContext context_;
  const LearnSettings& settings_;
  bool steps_environments_;
  std::unique_ptr<Algorithm> algorithm_;
  std::shared_ptr<DeviceBatch> batch_;
  std::vector<BatchTurn> turns_;  // In flight, oldest first.
  int last_updates_ = 0;
  std::optional<float> first_reward_;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_DEVICE_LEARNER_H_
