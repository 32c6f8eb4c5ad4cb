// From a configuration to a run that can start on this machine.
#ifndef HOGPEN_LEARNER_PLANNING_RESOLVE_H_
#define HOGPEN_LEARNER_PLANNING_RESOLVE_H_

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "actors/tasks/task.h"
#include "common/config/config.h"
#include "common/machine/machine.h"
#include "envs/vector_environment.h"
#include "learner/evaluation/evaluated_environment.h"
#include "learner/layouts/layout.h"
#include "models/graph/architecture.h"

namespace hogpen {

class TeamGames;     // learner/teams/team_games.h
struct ModelOrigin;  // learner/planning/resolve_model.h

struct Plan {
  ActorDemand Demand() const { return task->Demand(actors, loop.get()); }
  // For people: where the batch and the environments are, which kernels run, and why.
  std::vector<std::pair<std::string, std::string>> Path() const {
    if (!loop) return {};
    const Placement& placed = loop->placement;
    return {{"batch", placed.batch_text},
            {"envs", placed.environments_text},
            {"kernels", placed.kernels_text}};
  }
  bool EvaluatesOnGpu() const {
    return loop->placement.environments == Placement::kPlayedOnGpu && config.eval.envs.empty() &&
           config.eval.by == "return";
  }
  // The names of ActorRecord::statistics.
  std::vector<std::string> Statistics() const {
    return loop ? loop->Statistics() : std::vector<std::string>();
  }

  // What was asked for, with each "auto" replaced: for showing and storing. The parts that run have
  // their own settings below.
  Config config;
  ActorPlan actors;
  ServerPlan server;
  std::shared_ptr<const LoopPlan> loop;  // For task learn.
  Machine machine;
  std::optional<EnvironmentKind> environment;
  std::shared_ptr<const Task> task;
  Architecture architecture;
  std::vector<std::string> notes;  // Choices made for the user, each with its reason.
  std::shared_ptr<const ModelOrigin> origin;
  std::vector<EvaluatedEnvironment> evaluated;  // For task learn.
  // With agents.policies: each team's, frozen ones too. `config` is then as it was given, and the
  // other members are those of the first team that learns.
  std::vector<Plan> teams;
  std::shared_ptr<TeamGames> games;
};

// Replaces every "auto" and checks the settings against each other and the machine, without
// allocating anything large. Throws UsageError with the reason and the nearest thing that can run.
// All three of these may fork, so call them before starting any thread.
// An `environment` stands in for the one that `config` names.
Plan Resolve(Config config, const Machine& machine,
             std::optional<EnvironmentKind> environment = std::nullopt);

// Gives stop.steps its default if no stop key is set.
void DefaultStop(Config& config);

// In bytes. A low estimate: what any engine must keep.
struct MemoryNeed {
  double shared = 0;
  double each_actor = 0;
};
MemoryNeed EstimateMemory(const Plan& plan);

// This machine, with the GPUs that this build can use if `wants_gpu`.
Machine UsableMachine(bool wants_gpu);
// Resolves for this machine.
Plan Resolve(const Config& config);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_PLANNING_RESOLVE_H_
