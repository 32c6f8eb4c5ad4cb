#include "actors/replay_task.h"

#include <utility>

#include "actors/environment_share.h"
#include "actors/replay_actor.h"
#include "algorithms/registry.h"

namespace hogpen {
namespace {

class ReplayTask : public Task {
 public:
  ReplayTask(const Config& config, EnvironmentKind kind)
      : most_envs_(EnvironmentShare(config, 0, 0).most),
        kind_(std::move(kind)),
        interface_(kind_.observations, kind_.actions, config.learn.masks == true,
                   config.learn.normalize.observations == true,
                   /*squashes=*/kind_.actions.choices().empty()),
        algorithm_(MakeReplayAlgorithm(config.learn, interface_.actions.distribution())) {}

  InputSpec Input() const override { return interface_.observations.input(); }
  std::vector<Head> Heads() const override { return algorithm_->Heads(); }
  Architecture Complete(Architecture model) const override { return algorithm_->Complete(model); }
  const ModelInterface* Interface() const override { return &interface_; }
  std::vector<std::string> Statistics() const override {
    std::vector<std::string> names = StatisticsOf(algorithm_->Loss());
    names.emplace_back("gradient_norm");
    return names;
  }

  ActorDemand Demand(const Config& resolved, const Architecture& model) const override {
    return {most_envs_ * model.input().row_bytes(), most_envs_, resolved.learn.replay.batch};
  }

  std::unique_ptr<Actor> MakeActor(const ActorContext& context) const override {
    return MakeReplayActor(context, kind_, interface_, *algorithm_);
  }

 private:
  int most_envs_;
  EnvironmentKind kind_;
  ModelInterface interface_;
  std::unique_ptr<const ReplayAlgorithm> algorithm_;
};

}  // namespace

std::unique_ptr<Task> MakeReplayTask(const Config& config, EnvironmentKind environment) {
  return std::make_unique<ReplayTask>(config, std::move(environment));
}

}  // namespace hogpen
