#include "algorithms/actor_critic.h"

#include "algorithms/on_policy.h"

namespace hogpen {
namespace {

class ActorCritic : public Algorithm {
 public:
  ActorCritic(const LearnSettings& settings, const Distribution& policy)
      : settings_(settings),
        loss_{.policy = policy,
              .value_weight = static_cast<float>(settings.value_weight),
              .entropy_weight = static_cast<float>(settings.entropy_weight)},
        scratch_(policy.logits) {}

  std::vector<Head> Heads() const override { return ActorCriticHeads(loss_.policy); }
  Objective Loss() const override { return loss_; }

  void Act(const float* outputs, const Rollout& rollout, int64_t row, Random& random) override {
    loss_.policy.Sample(outputs, rollout.action(row).mask, random, scratch_.data(),
                        rollout.table.row<int32_t>(Rollout::kChoices, row),
                        rollout.table.row<float>(Rollout::kSample, row));
  }

  float Value(const float* outputs, const uint8_t* /*mask*/) const override {
    return outputs[loss_.policy.value_at()];
  }

  Routine Learn(const Rollout& rollout, BatchTrainer& trainer) override {
    co_yield EstimateReturns(settings_, rollout, trainer);
    loss_.threshold = SmoothL1Threshold(rollout.largest_return);
    const Objective loss = loss_;
    co_yield TrainEpochs(settings_, rollout, trainer, loss);
  }

  BatchRecipe Recipe(int64_t /*step*/) const override { return {loss_, ReturnRuleOf(settings_)}; }

 private:
  LearnSettings settings_;
  PolicyGradientLoss loss_;
  std::vector<float> scratch_;
};

}  // namespace

std::unique_ptr<Algorithm> MakeActorCritic(const LearnSettings& settings,
                                           const Distribution& policy) {
  return std::make_unique<ActorCritic>(settings, policy);
}

}  // namespace hogpen
