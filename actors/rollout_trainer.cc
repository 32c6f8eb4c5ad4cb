#include "actors/rollout_trainer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "actors/huge_values.h"
#include "algorithms/schedules.h"

namespace hogpen {
namespace {

float Largest(std::span<const float> values) {
  return std::ranges::max(values, {}, [](float value) { return std::abs(value); });
}

// Of the floats that the model has seen.
float LargestObservation(const Rollout& rollout, const InputSpec& input) {
  float largest = 0;
  for (const InputRun& run : input.Runs()) {
    const int64_t rows =
        run.type == InputType::kFloat32 ? Rollout::ObservationRows(rollout.envs, rollout.steps) : 0;
    for (int64_t row = 0; row < rows; ++row) {
      const auto* const values =
          reinterpret_cast<const float*>(&rollout.observations->bytes(row)[run.offset]);
      largest = Largest(
          std::array{largest, run.scale * Largest({values, static_cast<size_t>(run.size)})});
    }
  }
  return largest;
}

}  // namespace

int RolloutTrainer::MinibatchRows(const LearnSettings& settings, int envs) {
  const int steps = settings.sequence.value_or(1);
  const int64_t sequences = int64_t{envs} * settings.rollout / steps;
  return static_cast<int>((sequences + settings.minibatches - 1) / settings.minibatches * steps);
}

std::vector<std::string> RolloutTrainer::StatisticNames(const Algorithm& algorithm) {
  std::vector<std::string> names = StatisticsOf(algorithm.Loss());
  names.emplace_back("gradient_norm");
  for (std::string& name : algorithm.BatchStatistics()) names.push_back(std::move(name));
  return names;
}

RolloutTrainer::RolloutTrainer(const ActorContext& context, const Algorithm& algorithm, int envs,
                               GradientUse use, float max_norm)
    : context_(context),
      settings_(context.config.learn),
      share_(context.config, context.index, context.group),
      track_(context.track()),
      sequence_(settings_.sequence.value_or(1)),
      labels_(LabelsOf(algorithm.Loss()), MinibatchRows(settings_, envs)),
      loss_statistics_(StatisticsOf(algorithm.Loss()).size()),
      batch_statistics_(algorithm.BatchStatistics().size()) {
  if (envs == 0) return;
  trainer_ = context.engine.MakeTrainer({.rows = static_cast<int>(labels_.rows()),
                                         .use = use,
                                         .max_norm = max_norm,
                                         .objective = algorithm.Loss(),
                                         .sequence = sequence_});
}

Routine RolloutTrainer::Train(const Rollout& rollout, int epoch, const Objective& objective) {
  epoch_result_ = {};
  const float share = 1 / static_cast<float>(settings_.minibatches);
  for (int minibatch = 0; minibatch < settings_.minibatches && !cancelled(); ++minibatch) {
    co_yield Update(rollout, epoch, minibatch, objective);
    epoch_result_.loss += share * result_.loss;
    epoch_result_.gradient_norm += share * result_.gradient_norm;
    for (int i = 0; i < kMaxLossStatistics; ++i) {
      epoch_result_.statistics[i] += share * result_.statistics[i];
    }
  }
}

Trainer& RolloutTrainer::Submit(const Rollout& rollout, std::span<const int32_t> rows,
                                const Objective& objective, bool predicted) {
  track_.Switch(Activity::kBackward);
  labels_.Gather(rollout.table, rows);
  trainer_->Submit({.inputs = rollout.observations.get(),
                    .rows = rows,
                    .predicted = predicted,
                    .labels = &labels_,
                    .learning_rate = LearningRateAt(settings_, rollout.run_step),
                    .objective = &objective});
  return *trainer_;
}

void RolloutTrainer::CountGradient(const Rollout& rollout) {
  result_ = trainer_->result();
  if (!IsFinite(result_)) {
    BlameHugeValues(LargestObservation(rollout, context_.engine.model().architecture().input()),
                    Largest(rollout.table.column<float>(Rollout::kReward)), rollout.reward_scale,
                    settings_);
  }
  context_.CountGradient(result_);
}

void RolloutTrainer::RecordStatistics() const {
  ActorRecord& record = context_.record();
  size_t next = 0;
  for (; next < loss_statistics_; ++next) record.statistics[next].Add(result_.statistics[next]);
  record.statistics[next++].Add(result_.gradient_norm);
  for (const double value : batch_statistics_) record.statistics.at(next++).Add(value);
  record.reports.Add(1);
}

}  // namespace hogpen
