// The steps that the algorithms which learn from fresh rollouts have in common.
#ifndef HOGPEN_ALGORITHMS_ON_POLICY_H_
#define HOGPEN_ALGORITHMS_ON_POLICY_H_

#include <vector>

#include "algorithms/algorithm.h"
#include "common/config/config.h"

namespace hogpen {

// Before the rewards' normaliser.
ReturnRule ReturnRuleOf(const LearnSettings& settings);

// Writes the rollout's targets and advantages, and reports explained_variance as statistic 0.
// `weighted` takes its column of importance weights into account.
Routine EstimateReturns(const LearnSettings& settings, const Rollout& rollout,
                        BatchTrainer& trainer, bool weighted = false);

// learn.epochs passes over the batch.
Routine TrainEpochs(const LearnSettings& settings, const Rollout& rollout, BatchTrainer& trainer,
                    const Objective& objective);

// Of an algorithm that has a policy and a state's value.
std::vector<Head> ActorCriticHeads(const Distribution& policy);

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_ON_POLICY_H_
