// Steps one group's environments with the online weights, and records what happens in a rollout.
#ifndef HOGPEN_ACTORS_COLLECTOR_H_
#define HOGPEN_ACTORS_COLLECTOR_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "actors/actor_environments.h"
#include "actors/environment_share.h"
#include "actors/open_actions.h"
#include "actors/running_normalizers.h"
#include "actors/seating.h"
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
  // The steps that the last call has counted.
  int64_t taken() const { return taken_; }

 private:
  // Fills rows of the model's input from those of an environments' table, from `first` on.
  void Encode(const Table& observations, int first, std::span<std::byte> rows, bool acted_on);
  // Fills a block of the rollout with what each slot sees, or saw when it last acted.
  void Observe(const Rollout& rollout, int t);
  // Takes the critic's outputs as the next values of step t: of the episodes that went on, or of
  // those that were cut short.
  void TakeNextValues(const Rollout& rollout, int t, Ending of) const;
  // Chooses step t in the first `count` slots. `number` tells it from the run's other steps.
  void Act(const Rollout& rollout, int t, int count, int64_t number);
  // Records the finished step t. Returns whether any episode was cut short.
  bool Record(const Rollout& rollout, int t);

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
  OpenActions open_;  // Of no slots, unless they may sit out.
  Seating seating_;
  std::unique_ptr<Predictor> online_;
  std::unique_ptr<Predictor> target_;  // The target network, the past opponent, or null.
  Predictor& critic_;                  // Whichever of the two values next states.
  int64_t taken_ = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_COLLECTOR_H_
