// What differs between the modes of learn.update: which steps a rollout takes, and who applies its
// gradients.
#ifndef HOGPEN_ACTORS_ROLLOUT_TRAINER_H_
#define HOGPEN_ACTORS_ROLLOUT_TRAINER_H_

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "actors/environment_share.h"
#include "actors/task.h"
#include "actors/turn.h"
#include "algorithms/algorithm.h"

namespace hogpen {

class RolloutTrainer : public BatchTrainer {
 public:
  // For an actor with at most `envs` environments.
  static int MinibatchRows(const LearnSettings& settings, int envs);
  // Those of the loss, gradient_norm, and those of the batch.
  static std::vector<std::string> StatisticNames(const Algorithm& algorithm);

  // Finds the next turn(), after one in which `taken` steps were counted.
  virtual Routine BeginRollout(int64_t taken) = 0;
  const Turn& turn() const { return turn_; }

  Routine Train(const Rollout& rollout, int epoch, const Objective& objective) override;
  const TrainingResult& result() const override { return epoch_result_; }
  void Report(int statistic, double value) override { batch_statistics_.at(statistic) = value; }

 protected:
  // It trains on the steps of `envs` environments, which may be none.
  RolloutTrainer(const ActorContext& context, const Algorithm& algorithm, int envs, GradientUse use,
                 float max_norm);

  // One optimizer step, which leaves its figures in result_. An epoch's come in order. A minibatch
  // that is empty, as its slots sat out, changes neither the weights nor result_.
  virtual Routine Update(const Rollout& rollout, int epoch, int minibatch,
                         const Objective& objective) = 0;

  // Takes the last sequence off `rows`, if it has nothing to learn from.
  void DropIfPending(const Rollout& rollout, std::vector<int32_t>& rows) const {
    const auto pending = [&](int32_t row) { return rollout.pending(row); };
    if (context_.config.sits_out && std::all_of(rows.end() - sequence_, rows.end(), pending)) {
      rows.resize(rows.size() - sequence_);
    }
  }
  // Starts on the gradient of these rows. Wait for the result, and then call CountGradient.
  Trainer& Submit(const Rollout& rollout, std::span<const int32_t> rows, const Objective& objective,
                  bool predicted = true);
  // Throws RunError if the gradient is not finite.
  void CountGradient(const Rollout& rollout);
  void RecordStatistics() const;

  ActorContext context_;
  const LearnSettings& settings_;
  EnvironmentShare share_;
  Track track_;
  int sequence_;  // Steps of an environment that stay together in a minibatch.
  std::unique_ptr<Trainer> trainer_;
  TrainingResult result_;
  TrainingResult epoch_result_;
  Turn turn_;

 private:
  Table labels_;
  size_t loss_statistics_;
  std::vector<double> batch_statistics_;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_ROLLOUT_TRAINER_H_
