// One group's environments on the host: checks what they give, and counts it in the actor's record.
#ifndef HOGPEN_ACTORS_COLLECTION_ACTOR_ENVIRONMENTS_H_
#define HOGPEN_ACTORS_COLLECTION_ACTOR_ENVIRONMENTS_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "actors/actor_plan.h"
#include "actors/tasks/task.h"
#include "envs/vector_environment.h"

namespace hogpen {

class ActorEnvironments {
 public:
  // Starts them. `kind` outlives it.
  ActorEnvironments(const ActorContext& context, const EnvironmentKind& kind, bool masks,
                    const std::optional<GpuRows>& gpu_rows = std::nullopt);

  const StepTables& tables() const { return tables_; }

  bool taught() const { return environments_->taught(); }
  std::span<const Relabel> relabels() const { return environments_->relabels(); }
  // The slot's values of BatchPlan::info at the last step, with 0 for those that it lacks.
  void PickNumbers(int slot, float* to) const;

  bool acts(int slot) const { return !tables_.transitions[slot].idle; }

  // After a step of fewer than all, they cannot go on without it.
  bool needs_reset() const { return needs_reset_; }
  Routine Reset();

  // Of the environments that lie within the first `count` slots. Wait for pending(), and then call
  // Count.
  void Step(int count);
  Pending& pending() const { return *environments_; }
  // Whether the last step took in this slot's environment.
  bool stepped(int slot) const { return slot < stepped_; }
  // The first slot's was the run's `step`. Returns the steps that it counts: one for each action.
  // A step of fewer than all slots counts `count`, so that the run ends exactly; so does any with
  // LoopPlan::numbers_ahead, or in a team.
  int Count(int count, int64_t step);

 private:
  void MakeCalls();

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
  std::vector<std::string> number_names_;  // The vector's so far, if the batch keeps any.
  int64_t calls_made_ = 0;
  int stepped_ = 0;
  std::vector<uint8_t> acted_;
  std::optional<float> first_reward_;
  bool needs_reset_ = false;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_COLLECTION_ACTOR_ENVIRONMENTS_H_
