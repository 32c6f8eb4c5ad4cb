#include "actors/tasks/backprop.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "algorithms/formulas.h"
#include "engines/cpu/formula_runner.h"

namespace hogpen {
namespace {

class BackpropActor : public Actor {
 public:
  BackpropActor(const ActorContext& context, const BackpropSettings& settings, const Formula& loss,
                float learning_rate)
      : context_(context),
        settings_(settings),
        learning_rate_(learning_rate),
        random_(context.Key(Purpose::kInput)),
        inputs_(context.engine.MakeInputBuffer({.rows = 1 + settings_.batch})),
        predictor_(context.engine.MakePredictor({.max_rows = 1, .reread = true})),
        trainer_(context.engine.MakeTrainer(
            {.rows = settings_.batch,
             .use = settings_.update ? GradientUse::kApply : GradientUse::kDiscard,
             .reread = true,
             .loss = &loss})),
        batch_rows_(settings_.batch),
        labels_(loss.columns(), settings_.batch),
        greedy_(Formula({{{"choices", ColumnType::kInt32},
                          Categorical(Term::Outputs(0, settings_.actions), 1).Mode()}}),
                1) {
    std::ranges::fill(labels_.column<int32_t>(labels_.Find("choices")), -1);
    greedy_.Bind("choices", &action_);
    std::iota(batch_rows_.begin(), batch_rows_.end(), 1);  // Row 0 is the state.
  }

  Routine Run() override {
    const TrainingBatch batch{.inputs = inputs_.get(),
                              .rows = batch_rows_,
                              .labels = &labels_,
                              .rates = {learning_rate_}};
    const std::span<float> targets = labels_.column<float>(labels_.Find("target"));
    const SharedModel& model = context_.engine.model();
    const Track track = context_.track();
    while (context_.Claim(1) > 0) {
      const double began = track.Switch(Activity::kEnvironment);
      random_.FillUniform(inputs_->floats(0, 1 + settings_.batch));
      for (float& target : targets) target = random_.Normal();

      const int64_t acted_at = model.updates();
      track.Switch(Activity::kInference);
      predictor_->Submit(Rows{inputs_.get(), 0, 1});
      co_yield *predictor_;
      greedy_.Bind(kOutputBuffer, predictor_->outputs().data(), 0);
      greedy_.Run(1);

      track.Switch(Activity::kBackward);
      trainer_->Submit(batch);
      co_yield *trainer_;
      context_.CountGradient(trainer_->result());
      if (settings_.update) context_.record().CountUpdate(model.updates() - 1 - acted_at);
      context_.record().latencies.Add(track.Switch(Activity::kEnvironment) - began);
      context_.record().steps.Add(1);
    }
  }

 private:
  ActorContext context_;
  const BackpropSettings& settings_;
  float learning_rate_;
  Random random_;
  std::unique_ptr<InputBuffer> inputs_;
  std::unique_ptr<Predictor> predictor_;
  std::unique_ptr<Trainer> trainer_;
  std::vector<int32_t> batch_rows_;
  Table labels_;
  cpu::FormulaRunner greedy_;
  int32_t action_ = 0;  // Nothing receives it, but choosing it is part of the workload.
};

class BackpropTask : public Task {
 public:
  BackpropTask(BackpropSettings settings, float learning_rate)
      : settings_(std::move(settings)),
        loss_(BackpropLoss(settings_.actions)),
        learning_rate_(learning_rate) {}

  InputSpec Input() const override { return {.shape = settings_.input}; }
  std::vector<Head> Heads() const override { return {{.outputs = settings_.actions}}; }
  ActorDemand Demand(const ActorPlan& /*actors*/, const LoopPlan* /*loop*/) const override {
    return {(1 + settings_.batch) * Input().row_bytes(), 1, settings_.batch,
            static_cast<int64_t>(Table::Bytes(loss_.columns(), settings_.batch))};
  }
  std::unique_ptr<Actor> MakeActor(const ActorContext& context) const override {
    return std::make_unique<BackpropActor>(context, settings_, loss_, learning_rate_);
  }

 private:
  BackpropSettings settings_;
  Formula loss_;
  float learning_rate_;
};

}  // namespace

Formula BackpropLoss(int outputs) {
  const Term values = Term::Outputs(0, outputs);
  const Term given = Term::Label({"choices", ColumnType::kInt32});
  const Term value = Pick(values, Select(Less(given, 0), Categorical(values, 1).Mode(), given));
  const Term loss = SmoothL1(value - Term::Label({"target"}), 1);
  return {loss, {{"value_loss", loss}, {"action_value", value}}};
}

std::unique_ptr<Task> MakeBackpropTask(const Config& config) {
  return std::make_unique<BackpropTask>(config.backprop,
                                        static_cast<float>(config.learn.learning_rate));
}

}  // namespace hogpen
