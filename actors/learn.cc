#include "actors/learn.h"

#include <optional>
#include <utility>

#include "actors/collector.h"
#include "actors/device_actor.h"
#include "actors/device_learner.h"
#include "actors/feeding_actor.h"
#include "actors/gathering_trainer.h"
#include "actors/independent_trainer.h"
#include "actors/running_normalizers.h"
#include "actors/split_trainer.h"
#include "algorithms/registry.h"

namespace hogpen {
namespace {

std::unique_ptr<RolloutTrainer> MakeTrainer(const ActorContext& context, const Algorithm& algorithm,
                                            const Distribution& policy) {
  if (context.sync == nullptr) return MakeIndependentTrainer(context, algorithm);
  return context.sync->batch().empty() ? MakeSplitTrainer(context, algorithm)
                                       : MakeGatheringTrainer(context, algorithm, policy);
}

class LearnActor : public Actor {
 public:
  LearnActor(const ActorContext& context, const EnvironmentKind& kind,
             const ModelInterface& interface, int envs)
      : context_(context),
        settings_(context.config.learn),
        algorithm_(MakeAlgorithm(settings_, interface.actions.distribution())),
        normalizers_(context, interface.observations, envs),
        collector_(context, kind, interface, *algorithm_, normalizers_),
        now_(context.engine, interface.actions.distribution(), envs, settings_.rollout),
        trainer_(MakeTrainer(context, *algorithm_, interface.actions.distribution())) {
    if (settings_.overlap == true)
      last_.emplace(context.engine, interface.actions.distribution(), envs, settings_.rollout);
  }

  Routine Run() override {
    const Track track = context_.track();
    while (true) {
      co_yield trainer_->BeginRollout(collector_.taken());
      const Turn turn = trainer_->turn();
      if (!turn.any) break;
      now_.run_step = context_.scoreboard.RunStep(turn.first);
      now_.acted_at = context_.engine.model().updates();
      co_yield collector_.Collect(turn, now_, training_);
      if (!turn.whole) continue;

      track.Switch(Activity::kBackward);
      if (normalizers_.any()) {
        normalizers_.Publish(now_);
        co_yield trainer_->Sum({});  // So that all of the batch has been published.
        normalizers_.Refresh(now_);
      }
      if (last_) {
        co_yield training_;
        std::swap(now_, *last_);
        training_ = algorithm_->Learn(*last_, *trainer_);
      } else {
        co_yield algorithm_->Learn(now_, *trainer_);
      }
    }
    if (!training_.done()) track.Switch(Activity::kBackward);
    co_yield training_;
  }

 private:
  ActorContext context_;
  const LearnSettings& settings_;
  std::unique_ptr<Algorithm> algorithm_;
  RunningNormalizers normalizers_;
  Collector collector_;
  Rollout now_;
  std::optional<Rollout> last_;  // With learn.overlap: the one that is being trained on.
  std::unique_ptr<RolloutTrainer> trainer_;
  Routine training_;  // Of `last_`.
};

class LearnTask : public Task {
 public:
  LearnTask(const Config& config, EnvironmentKind kind)
      : settings_(config.learn),
        most_envs_(EnvironmentShare(config, 0, 0).most),
        kind_(std::move(kind)),
        interface_(kind_.observations, kind_.actions, settings_.masks == true,
                   settings_.normalize.observations == true),
        algorithm_(MakeAlgorithm(settings_, interface_.actions.distribution())) {}

  InputSpec Input() const override { return interface_.observations.input(); }
  std::vector<Head> Heads() const override { return algorithm_->Heads(); }
  const ModelInterface* Interface() const override { return &interface_; }
  std::vector<std::string> Statistics() const override {
    return RolloutTrainer::StatisticNames(*algorithm_);
  }

  ActorDemand Demand(const Config& resolved, const Architecture& model) const override {
    if (HasDeviceBatch(resolved)) {
      // Two steps' observations and the last ones, which is the most that stays on the host.
      return {3 * most_envs_ * model.input().row_bytes(), most_envs_,
              RolloutTrainer::MinibatchRows(resolved.learn, most_envs_)};
    }
    const int64_t rollouts = settings_.overlap == true ? 2 : 1;
    const int64_t observations =
        Rollout::ObservationRows(most_envs_, settings_.rollout) * model.input().row_bytes();
    const auto table =
        static_cast<int64_t>(Table::Bytes(Rollout::ColumnsFor(interface_.actions.distribution()),
                                          int64_t{most_envs_} * settings_.rollout));
    const int rows = RolloutTrainer::MinibatchRows(resolved.learn, most_envs_);
    return {rollouts * (observations + table), most_envs_, rows,
            static_cast<int64_t>(Table::Bytes(LabelsOf(algorithm_->Loss()), rows))};
  }

  std::unique_ptr<Actor> MakeActor(const ActorContext& context) const override {
    if (HasDeviceBatch(context.config)) {
      return PlaysOnDevice(context.config) ? MakeDeviceActor(context, kind_, interface_)
                                           : MakeFeedingActor(context, kind_, interface_);
    }
    const EnvironmentShare share(context.config, context.index, context.group);
    return std::make_unique<LearnActor>(context, kind_, interface_, share.count);
  }

 private:
  LearnSettings settings_;
  int most_envs_;
  EnvironmentKind kind_;
  ModelInterface interface_;
  std::unique_ptr<const Algorithm> algorithm_;  // Only to be asked; each actor has its own.
};

}  // namespace

std::unique_ptr<Task> MakeLearnTask(const Config& config, EnvironmentKind environment) {
  return std::make_unique<LearnTask>(config, std::move(environment));
}

}  // namespace hogpen
