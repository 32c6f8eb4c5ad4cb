#include "algorithms/on_policy.h"

#include <algorithm>
#include <cmath>

#include "objectives/scaling.h"

namespace hogpen {

ReturnRule ReturnRuleOf(const LearnSettings& settings) {
  return {.gamma = static_cast<float>(settings.gamma),
          .lambda = static_cast<float>(settings.lambda),
          .reward_scale = static_cast<float>(settings.reward_scale),
          .reward_clip = static_cast<float>(settings.reward_clip.value_or(INFINITY)),
          .squash = settings.squash_values == true};
}

Routine EstimateReturns(const LearnSettings& settings, const Rollout& rollout,
                        BatchTrainer& trainer, bool weighted) {
  ReturnRule rule = ReturnRuleOf(settings);
  rule.reward_scale *= rollout.reward_scale;
  rule.reward_clip = std::min(rule.reward_clip, rollout.reward_limit);
  Trajectories steps = rollout.trajectories();
  if (weighted) steps.weights = &rollout.at(Rollout::kWeight, 0);
  for (int env = 0; env < rollout.envs; ++env) LambdaReturns(rule, steps, env);

  AdvantageSums batch;
  for (int64_t i = 0; i < rollout.size(); ++i) {
    if (!rollout.pending(i)) batch.Add(steps.advantages[i], steps.targets[i], steps.values[i]);
  }
  co_yield trainer.Sum(batch.sums);

  trainer.Report(0, batch.ExplainedVariance());
  if (!settings.normalize.advantages) co_return;
  const double mean = batch.Mean();
  const double factor = batch.Factor();
  for (int64_t i = 0; i < rollout.size(); ++i) {
    if (!rollout.pending(i))
      steps.advantages[i] = static_cast<float>((steps.advantages[i] - mean) * factor);
  }
}

Routine TrainEpochs(const LearnSettings& settings, const Rollout& rollout, BatchTrainer& trainer,
                    const Objective& objective) {
  for (int epoch = 0; epoch < settings.epochs && !trainer.cancelled(); ++epoch) {
    co_yield trainer.Train(rollout, epoch, objective);
  }
}

std::vector<Head> ActorCriticHeads(const Distribution& policy) {
  std::vector<Head> heads = {{"policy", policy.logits + policy.continuous, HeadRole::kPolicy},
                             {"baseline", 1, HeadRole::kValue}};
  if (policy.continuous > 0) heads.push_back({"log_std", policy.continuous, HeadRole::kFree});
  return heads;
}

}  // namespace hogpen
