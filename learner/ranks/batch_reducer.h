// Makes one batch of the rollouts of all ranks under learn.update=sync, as in DD-PPO (Wijmans et
// al., 2020), but without cutting a slow rank's rollout short.
//
// Every rank applies the same gradients in the same order, so their weights stay together.
#ifndef HOGPEN_LEARNER_RANKS_BATCH_REDUCER_H_
#define HOGPEN_LEARNER_RANKS_BATCH_REDUCER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "actors/exchange/sync_exchange.h"
#include "actors/tasks/task.h"
#include "learner/loop/device_learner.h"
#include "learner/progress.h"
#include "learner/ranks/rank_group.h"

namespace hogpen {

class BatchReducer {
 public:
  // `context` is the first actor's. A batch on the GPU may take `deadline` seconds.
  BatchReducer(const ActorContext& context, const EnvironmentKind& kind,
               const ModelInterface& interface, RankGroup& group, double deadline);

  const SyncExchange& exchange() const { return *context_.sync; }

  // Every rank calls it with the questions of all, in which only a rank whose actors have finished
  // has no topic. Counts a sum of gradients in `figures`. Throws RunError if that is not finite.
  void Settle(std::span<const SyncExchange::Question> questions, RanksResult& figures);

 private:
  // Returns the norm of the mean gradient.
  double Step(double rows, double loss);
  // All of the updates of a batch on the GPU.
  void LearnOnGpu(RanksResult& figures);

  ActorContext context_;
  RankGroup& group_;
  double deadline_;
  std::unique_ptr<Optimizer> optimizer_;  // It has one of these two.
  std::optional<DeviceLearner> on_gpu_;
  int64_t step_ = 0;  // The batch's first.
};

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_RANKS_BATCH_REDUCER_H_
