#include "learner/loop/learn.h"

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "actors/collection/collector.h"
#include "algorithms/registry.h"
#include "algorithms/user_code.h"
#include "common/files/input_file.h"
#include "envs/trained_interface.h"
#include "learner/loop/gpu_batch.h"
#include "learner/loop/host_batch.h"
#include "learner/loop/lent_batch.h"

namespace hogpen {
namespace {

class LearnActor : public Actor {
 public:
  LearnActor(const ActorContext& context, const EnvironmentKind& kind,
             const ModelInterface& interface)
      : on_gpu_(context.loop->placement.batch_on_gpu) {
    if (context.loop->caller) {
      batch_ = MakeLentBatch(context, interface);
    } else {
      batch_ = on_gpu_ ? MakeGpuBatch(context, kind, interface) : MakeHostBatch(context, interface);
    }
    if (batch_->feeder() == nullptr) return;
    collector_.emplace(context, kind, interface.actions,
                       on_gpu_ ? EncoderForGpu(kind, interface) : interface.observations,
                       *batch_->feeder());
  }

  Routine Run() override {
    const std::function<void()> tend = [this] { batch_->Tend(); };
    for (Iteration iteration;;) {
      co_yield batch_->Begin(iteration, collector_ ? collector_->taken() : 0);
      if (!iteration.any) break;
      if (collector_) co_yield collector_->Collect(iteration, tend);
      // The GPU gets its work first, as the step may take the actor's core for milliseconds.
      if (on_gpu_) co_yield batch_->Learn(iteration);
      if (collector_) co_yield collector_->StartNextStep();
      if (!on_gpu_) co_yield batch_->Learn(iteration);
    }
    co_yield batch_->Finish();
  }

 private:
  bool on_gpu_;
  std::unique_ptr<Batch> batch_;
  std::optional<Collector> collector_;
};

class LearnTask : public Task {
 public:
  LearnTask(Config config, EnvironmentKind kind)
      : config_(std::move(config)),
        algorithm_(AlgorithmOf(config_.learn)),
        kind_(std::move(kind)),
        interface_(InterfaceOf(config_, kind_)) {}

  InputSpec Input() const override { return interface_.observations.input(); }
  std::vector<Head> Heads() const override { return algorithm_.heads(policy()); }
  const ModelInterface* Interface() const override { return &interface_; }

  Architecture Complete(Architecture model) const override {
    return BuildProgram(config_, ProblemOf(config_, policy(), std::move(model))).model;
  }

  ActorDemand Demand(const ActorPlan& actors, const LoopPlan* loop) const override {
    const Program& program = loop->program;
    const int slots = EnvironmentShare(actors).most;
    const int64_t block = slots * program.model.input().row_bytes();
    const int trained = loop->ActorRows(slots);
    // A feeder has two steps' observations and the last ones.
    ActorDemand demand{3 * block, slots, trained,
                       static_cast<int64_t>(Table::Bytes(program.loss.columns(), trained))};
    if (loop->placement.batch_on_gpu) return demand;
    const int steps = loop->batch.steps;
    demand.input_bytes += (loop->overlap ? 2 : 1) *
                          (((steps + 2) * block) + static_cast<int64_t>(Table::Bytes(
                                                       RolloutColumnsOf(program),
                                                       RolloutColumns::TableRows(slots, steps))));
    if (loop->replay) demand.input_bytes += trained * program.model.training().input().row_bytes();
    return demand;
  }

  std::unique_ptr<Actor> MakeActor(const ActorContext& context) const override {
    return std::make_unique<LearnActor>(context, kind_, interface_);
  }

 private:
  const Distribution& policy() const { return interface_.actions.distribution(); }

  Config config_;
  const Algorithm& algorithm_;
  EnvironmentKind kind_;
  ModelInterface interface_;
};

}  // namespace

ModelInterface InterfaceOf(const Config& config, const EnvironmentKind& environment) {
  const Algorithm& algorithm = AlgorithmOf(config.learn);
  return {environment.observations,
          environment.actions,
          config.learn.masks == true,
          config.learn.normalize.observations == true,
          algorithm.actions == Algorithm::kBounded,
          algorithm.stochastic};
}

Problem ProblemOf(const Config& config, const Distribution& policy, Architecture model) {
  const LearnSettings& learn = config.learn;
  const DemonstrationSettings& taught = learn.demonstrations;
  return {.model = std::move(model),
          .policy = policy,
          .settings = learn.hyperparameters,
          .schedule = {learn.schedule_kind(), learn.learning_rate, learn.warmup_steps.value_or(0),
                       learn.decay_steps.value_or(config.stop.steps.value_or(1))},
          .random_steps = Replays(config) ? learn.replay.start : 0,
          .bins = learn.bins.value_or(1),
          .taught_steps = taught.source ? taught.steps.value_or(0) : 0,
          .value_steps = taught.value_steps.value_or(0),
          .one_batch_behind = learn.update == UpdateMode::kSync && learn.overlap == true};
}

Program BuildProgram(const Config& config, Problem problem) {
  const Algorithm& algorithm = AlgorithmOf(config.learn);
  if (!config.learn.code) return algorithm.build(problem);
  try {
    const UserCode code(ReadText(*config.learn.code));
    problem.model = code.Prepare(problem.model);
    Program program = algorithm.build(problem);
    code.AddTo(program, algorithm.replays, HasModule(config));
    return program;
  } catch (const UsageError& error) {
    throw UsageError(std::string("learn.code: ") + error.what());
  }
}

std::unique_ptr<Task> MakeLearnTask(const Config& config, EnvironmentKind environment) {
  return std::make_unique<LearnTask>(config, std::move(environment));
}

}  // namespace hogpen
