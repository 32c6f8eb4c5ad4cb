// sync: the rollouts of all actors, of all ranks, are one batch.
//
// A minibatch takes its share of steps, or sequences, from every environment. No draw and no count
// depends on which actor has which environment, nor on which computes the gradient.
#ifndef HOGPEN_ACTORS_SYNC_TRAINER_H_
#define HOGPEN_ACTORS_SYNC_TRAINER_H_

#include <cstdint>
#include <numeric>
#include <vector>

#include "actors/rollout_trainer.h"
#include "actors/sync_meetings.h"

namespace hogpen {

class SyncTrainer : public RolloutTrainer {
 public:
  Routine BeginRollout(int64_t /*taken*/) override { return meetings_.NextTurn(turn_); }
  Routine Sum(std::span<double> values) override {
    return meetings_.Sum(values, values.empty() ? Topic::kNormalizers : Topic::kSums);
  }
  Predictor* IfLagging(const Rollout& /*rollout*/) override { return nullptr; }
  bool cancelled() const override {
    return meetings_.abandoned() || context_.scoreboard.stopping();
  }

 protected:
  SyncTrainer(const ActorContext& context, const Algorithm& algorithm, int envs, GradientUse use,
              float max_norm)
      : RolloutTrainer(context, algorithm, envs, use, max_norm),
        exchange_(*context.sync),
        meetings_(context),
        minibatches_(settings_.minibatches),
        times_(settings_.rollout / sequence_) {}

  // Deals the sequences of `count` of the run's environments, from `first` on, out to the
  // minibatches in turn, each environment's in an order of its own. `row_of(env, t)` counts env
  // from 0. Sequences that are pending throughout are left out.
  template <typename RowOf>
  void Deal(const Rollout& rollout, int epoch, int64_t first, int count, const RowOf& row_of) {
    track_.Switch(Activity::kBackward);
    for (std::vector<int32_t>& rows : minibatches_) rows.clear();
    for (int env = 0; env < count; ++env) {
      Random random = Random(context_.EnvironmentKey(Purpose::kMinibatch, first + env))
                          .At(turn().first)
                          .At(epoch);
      std::iota(times_.begin(), times_.end(), 0);
      Shuffle(times_.data(), static_cast<int>(times_.size()), 1, random);
      size_t next = (first + env) * times_.size() % minibatches_.size();
      for (const int32_t time : times_) {
        std::vector<int32_t>& rows = minibatches_[next];
        for (int t = time * sequence_; t < (time + 1) * sequence_; ++t)
          rows.push_back(row_of(env, t));
        DropIfPending(rollout, rows);
        if (++next == minibatches_.size()) next = 0;
      }
    }
  }

  const SyncExchange& exchange_;
  SyncMeetings meetings_;
  std::vector<std::vector<int32_t>> minibatches_;  // The rows that were dealt to each.

 private:
  std::vector<int32_t> times_;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_SYNC_TRAINER_H_
