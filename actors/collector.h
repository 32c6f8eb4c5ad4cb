// Steps one group's environments with the online weights, and records what happens in a rollout.
#ifndef HOGPEN_ACTORS_COLLECTOR_H_
#define HOGPEN_ACTORS_COLLECTOR_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "actors/actor_environments.h"
#include "actors/environment_share.h"
#include "actors/running_normalizers.h"
#include "actors/task.h"
#include "actors/turn.h"
#include "algorithms/algorithm.h"
#include "envs/vector_environment.h"
#include "models/recurrent_state.h"

namespace hogpen {

class Collector {
 public:
  // Starts the environments. All that it is given outlives it.
  Collector(const ActorContext& context, const EnvironmentKind& kind,
            const ModelInterface& interface, Algorithm& algorithm, RunningNormalizers& normalizers);

  // Takes as many of the turn's steps as stop.steps allows, and moves `meanwhile` on at each.
  Routine Collect(const Turn& turn, const Rollout& rollout, Routine& meanwhile);

 private:
  // Fills rows of the model's input from those of an environments' table, from `first` on.
  void Encode(const Table& observations, int first, std::span<std::byte> rows, bool acted_on);
  // Takes the critic's outputs as the next values of step t: of the episodes that went on, or of
  // those that were cut short.
  void TakeNextValues(const Rollout& rollout, int t, Ending of) const;
  // Chooses step t in the first `count` environments. `number` tells it from the run's other steps.
  void Act(const Rollout& rollout, int t, int count, int64_t number);
  // Records the finished step t. Returns whether any episode was cut short.
  bool Record(const Rollout& rollout, int t, int count);

  ActorContext context_;
  const ModelInterface& interface_;
  Algorithm& algorithm_;
  RunningNormalizers& normalizers_;
  EnvironmentShare share_;
  int outputs_;
  Random random_;
  std::vector<Random> environment_streams_;  // Under sync, in place of the actor's one stream.
  ActorEnvironments environments_;
  const StepTables& tables_;
  RecurrentState state_;
  std::unique_ptr<Predictor> online_;
  std::unique_ptr<Predictor> target_;  // Null without a target network.
  Predictor& critic_;                  // Whichever of the two values next states.
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_COLLECTOR_H_
