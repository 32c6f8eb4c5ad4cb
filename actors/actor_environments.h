// One group's environments on the host: checks what they give, and counts it in the actor's record.
#ifndef HOGPEN_ACTORS_ACTOR_ENVIRONMENTS_H_
#define HOGPEN_ACTORS_ACTOR_ENVIRONMENTS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "actors/environment_share.h"
#include "actors/task.h"
#include "envs/vector_environment.h"

namespace hogpen {

class ActorEnvironments {
 public:
  // Starts them. `kind` outlives it.
  ActorEnvironments(const ActorContext& context, const EnvironmentKind& kind, bool masks);

  const StepTables& tables() const { return tables_; }

  // After a step of fewer than all, they cannot go on without it.
  bool needs_reset() const { return needs_reset_; }
  Routine Reset();

  // Of the first `count`. Wait for the result, and then call Count.
  Pending& Step(int count);
  // The first environment's was the run's `step`.
  void Count(int count, int64_t step);

 private:
  ActorContext context_;
  const EnvironmentKind& kind_;
  EnvironmentShare share_;
  StreamKey key_;
  std::unique_ptr<VectorEnvironment> environments_;
  const StepTables& tables_;
  std::vector<int64_t> lengths_;  // Of the games under way.
  std::vector<int> info_places_;
  std::optional<float> first_reward_;
  bool needs_reset_ = false;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_ACTOR_ENVIRONMENTS_H_
