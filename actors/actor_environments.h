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
  ActorEnvironments(const ActorContext& context, const EnvironmentKind& kind, bool masks,
                    const std::optional<GpuRows>& gpu_rows = std::nullopt);

  const StepTables& tables() const { return tables_; }

  bool acts(int slot) const { return !tables_.transitions[slot].idle; }
  int CountActing() const;

  // After a step of fewer than all, they cannot go on without it.
  bool needs_reset() const { return needs_reset_; }
  Routine Reset();

  // Of the environments that lie within the first `count` slots. Wait for the result, and then call
  // Count.
  Pending& Step(int count);
  // Whether the last step took in this slot's environment, and if so, whether the slot acted.
  bool stepped(int slot) const { return slot < stepped_; }
  bool acted(int slot) const { return acted_[slot] != 0; }
  // The first slot's was the run's `step`. Returns the steps that it counts: one for each action.
  // A step of fewer than all slots counts `count`, so that the run ends exactly; so does any under
  // lockstep, which numbers its steps in advance.
  int Count(int count, int64_t step);

 private:
  ActorContext context_;
  const EnvironmentKind& kind_;
  EnvironmentShare share_;
  StreamKey key_;
  std::unique_ptr<VectorEnvironment> environments_;
  const StepTables& tables_;
  std::vector<int64_t> lengths_;  // Of the games under way.
  std::vector<int> info_places_;
  std::vector<InfoNumber> agent_returns_;  // Of one step.
  std::vector<int> return_places_;
  int stepped_ = 0;
  std::vector<uint8_t> acted_;
  std::optional<float> first_reward_;
  bool needs_reset_ = false;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_ACTOR_ENVIRONMENTS_H_
