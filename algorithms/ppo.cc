#include "algorithms/ppo.h"

#include <algorithm>
#include <cmath>

#include "algorithms/on_policy.h"
#include "algorithms/schedules.h"

namespace hogpen {
namespace {

class Ppo : public Algorithm {
 public:
  Ppo(const LearnSettings& settings, const Distribution& policy)
      : settings_(settings), policy_(policy), scratch_(policy.logits) {}

  std::vector<Head> Heads() const override { return ActorCriticHeads(policy_); }
  Objective Loss() const override { return LossAt(0); }
  bool CorrectsLag() const override { return true; }

  void Act(const float* outputs, const Rollout& rollout, int64_t row, Random& random) override {
    const PolicyAction action = rollout.action(row);
    policy_.Sample(outputs, action.mask, random, scratch_.data(),
                   rollout.table.row<int32_t>(Rollout::kChoices, row),
                   rollout.table.row<float>(Rollout::kSample, row));
    rollout.at(Rollout::kLogProbability, row) = policy_.LogProbability(outputs, action);
  }

  float Value(const float* outputs, const uint8_t* /*mask*/) const override {
    return outputs[policy_.value_at()];
  }

  Routine Learn(const Rollout& rollout, BatchTrainer& trainer) override {
    Predictor* const current = trainer.IfLagging(rollout);
    if (current != nullptr) co_yield Reassess(rollout, *current);
    co_yield EstimateReturns(settings_, rollout, trainer, /*weighted=*/current != nullptr);

    const Objective loss = LossAt(rollout.run_step);
    for (int epoch = 0; epoch < settings_.epochs && !trainer.cancelled(); ++epoch) {
      co_yield trainer.Train(rollout, epoch, loss);
      const float kl = trainer.result().statistics[ClippedSurrogateLoss::kApproxKl];
      if (kl > settings_.target_kl.value_or(INFINITY)) break;
    }
  }

  BatchRecipe Recipe(int64_t step) const override {
    return {.objective = LossAt(step),
            .returns = ReturnRuleOf(settings_),
            .target_kl = static_cast<float>(settings_.target_kl.value_or(INFINITY))};
  }

 private:
  ClippedSurrogateLoss LossAt(int64_t step) const {
    return {.policy = policy_,
            .value_weight = static_cast<float>(settings_.value_weight),
            .entropy_weight = static_cast<float>(settings_.entropy_weight),
            .clip = static_cast<float>(settings_.clip) *
                    (settings_.clip_decays ? DecayAt(settings_, step) : 1),
            .value_clip = static_cast<float>(settings_.value_clip.value_or(0))};
  }

  // Gives each step its importance weight, and its state's value by the weights as they are now.
  // The values that truncations and a target network gave stay as they were.
  Routine Reassess(const Rollout& rollout, Predictor& current) const {
    for (int t = 0; t <= rollout.steps; ++t) {
      current.Submit(rollout.Block(t));
      co_yield current;
      const size_t columns = current.outputs().size() / rollout.envs;
      for (int env = 0; env < rollout.envs; ++env) {
        const float* const outputs = &current.outputs()[env * columns];
        const int64_t row = rollout.Block(t).first + env;
        const int64_t before = row - rollout.envs;
        if (t > 0 && rollout.ending(before) == Ending::kNone && !settings_.target_every) {
          rollout.at(Rollout::kNextValue, before) = Value(outputs, nullptr);
        }
        if (t == rollout.steps) continue;
        rollout.at(Rollout::kValue, row) = Value(outputs, nullptr);
        const float log_ratio = policy_.LogProbability(outputs, rollout.action(row)) -
                                rollout.at(Rollout::kLogProbability, row);
        rollout.at(Rollout::kWeight, row) = std::exp(std::min(log_ratio, 0.0F));
      }
    }
  }

  LearnSettings settings_;
  Distribution policy_;
  std::vector<float> scratch_;
};

}  // namespace

std::unique_ptr<Algorithm> MakePpo(const LearnSettings& settings, const Distribution& policy) {
  return std::make_unique<Ppo>(settings, policy);
}

}  // namespace hogpen
