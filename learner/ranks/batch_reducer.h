// Makes one batch of the rollouts of all ranks under learn.update=sync, as in DD-PPO (Wijmans et
// al., 2020), but without cutting a slow rank's rollout short.
//
// Every rank applies the same gradients in the same order, so their weights stay together.
#ifndef HOGPEN_LEARNER_RANKS_BATCH_REDUCER_H_
#define HOGPEN_LEARNER_RANKS_BATCH_REDUCER_H_

#include <cstdint>
#include <memory>
#include <span>

#include "actors/sync_exchange.h"
#include "common/config/config.h"
#include "engines/engine.h"
#include "learner/progress.h"
#include "learner/ranks/rank_group.h"

namespace hogpen {

class BatchReducer {
 public:
  BatchReducer(const LearnSettings& settings, RankGroup& group, Engine& engine,
               const SyncExchange& exchange);

  // Every rank calls it with the questions of all, in which only a rank whose actors have finished
  // has no topic. Counts a sum of gradients in `figures`. Throws RunError if that is not finite.
  void Settle(std::span<const SyncExchange::Question> questions, RanksResult& figures);

 private:
  // Returns the norm of the mean gradient.
  double Step(double rows, double loss);

  const LearnSettings& settings_;
  RankGroup& group_;
  Engine& engine_;
  const SyncExchange& exchange_;
  std::unique_ptr<Optimizer> optimizer_;
  int64_t step_ = 0;  // The batch's first.
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_RANKS_BATCH_REDUCER_H_
