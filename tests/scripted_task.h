// A task whose actors run a test's own coroutine, so that it can report what they see.
#ifndef HOGPEN_TESTS_SCRIPTED_TASK_H_
#define HOGPEN_TESTS_SCRIPTED_TASK_H_

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "actors/tasks/backprop.h"
#include "actors/tasks/task.h"
#include "keys/config_reader.h"
#include "learner/learner.h"
#include "tests/scratch_folder.h"

namespace hogpen {

// What a scripted actor works with. The model is one linear layer from 1 input to 1 output.
struct Stage {
  static constexpr int kRows = 8;

  ActorContext context;
  const Formula& loss;
  std::unique_ptr<InputBuffer> inputs = context.engine.MakeInputBuffer({.rows = kRows});
  std::unique_ptr<Predictor> predictor = context.engine.MakePredictor({.max_rows = kRows});
  std::unique_ptr<Trainer> trainer = context.engine.MakeTrainer({.loss = &loss});
};
using ActorScript = std::function<Routine(Stage&)>;

class ScriptedTask : public Task {
 public:
  explicit ScriptedTask(ActorScript script) : script_(std::move(script)) {}

  InputSpec Input() const override { return {.shape = {1}}; }
  std::vector<Head> Heads() const override { return {{.outputs = 1}}; }
  ActorDemand Demand(const ActorPlan& /*actors*/, const LoopPlan* /*loop*/) const override {
    return {Stage::kRows * sizeof(float), Stage::kRows, 1,
            static_cast<int64_t>(Table::Bytes(loss_.columns(), 1))};
  }
  std::unique_ptr<Actor> MakeActor(const ActorContext& context) const override {
    return std::make_unique<Performer>(context, loss_, script_);
  }

 private:
  struct Performer : Actor {
    Performer(const ActorContext& context, const Formula& loss, const ActorScript& script)
        : stage{context, loss}, script(script) {}
    Routine Run() override { return script(stage); }

    Stage stage;
    const ActorScript& script;
  };

  ActorScript script_;
  Formula loss_ = BackpropLoss(1);
};

inline Plan ScriptedPlan(const ActorScript& script, const std::vector<std::string>& overrides) {
  Plan plan = Resolve(ParseConfig("task: backprop\nmodel: []\nbackprop: {input: [1], actions: 1}",
                                  "test", overrides));
  plan.task = std::make_shared<ScriptedTask>(script);
  return plan;
}

inline RunResult Perform(const Plan& plan) {
  const ScratchFolder folder;
  RunObserver nobody;
  return Run(plan, folder / "run", nobody);
}

}  // namespace hogpen

#endif  // HOGPEN_TESTS_SCRIPTED_TASK_H_
