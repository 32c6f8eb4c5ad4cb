#include "algorithms/q_lambda.h"

#include <utility>

#include "algorithms/on_policy.h"
#include "algorithms/schedules.h"

namespace hogpen {
namespace {

class QLambda : public Algorithm {
 public:
  QLambda(const LearnSettings& settings, const Distribution& policy)
      : settings_(settings), actions_(policy.logits), masked_(policy.masked) {}

  std::vector<Head> Heads() const override { return {{.outputs = actions_}}; }
  Objective Loss() const override { return ActionValueLoss(); }

  void Act(const float* outputs, const Rollout& rollout, int64_t row, Random& random) override {
    if (std::exchange(epsilon_step_, rollout.run_step) != rollout.run_step) {
      epsilon_ = EpsilonAt(settings_, rollout.run_step);
    }
    const Categorical values{outputs, masked_ ? rollout.action(row).mask : nullptr, actions_};
    *rollout.table.row<int32_t>(Rollout::kChoices, row) = values.EpsilonGreedy(epsilon_, random);
  }

  float Value(const float* outputs, const uint8_t* mask) const override {
    return outputs[Categorical{outputs, mask, actions_}.Mode()];
  }

  Routine Learn(const Rollout& rollout, BatchTrainer& trainer) override {
    co_yield EstimateReturns(settings_, rollout, trainer);
    const Objective loss = ActionValueLoss{.threshold = SmoothL1Threshold(rollout.largest_return)};
    co_yield TrainEpochs(settings_, rollout, trainer, loss);
  }

  BatchRecipe Recipe(int64_t step) const override {
    return {Loss(), ReturnRuleOf(settings_), EpsilonAt(settings_, step)};
  }

 private:
  LearnSettings settings_;
  int actions_;
  bool masked_;
  float epsilon_ = 1;
  int64_t epsilon_step_ = -1;
};

}  // namespace

std::unique_ptr<Algorithm> MakeQLambda(const LearnSettings& settings, const Distribution& policy) {
  return std::make_unique<QLambda>(settings, policy);
}

}  // namespace hogpen
