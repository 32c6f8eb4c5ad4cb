#include "learner/updating/replay_batches.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace hogpen {
namespace {

// Batches between two readings of the normalisers' statistics.
constexpr int kNormalizerBatches = 8;
// Keeps a step whose error was nothing from never being drawn again.
constexpr double kLeastError = 1e-6;

}  // namespace

ReplayBatches::ReplayBatches(const LearnSettings& settings, const ReplayAlgorithm& algorithm,
                             const Replay& replay, Engine& engine, Random random)
    : settings_(settings),
      algorithm_(algorithm),
      model_(engine.model()),
      random_(random),
      priorities_(replay),
      normalizer_(model_.architecture().input()),
      inputs_(engine.MakeInputBuffer({.rows = 2 * settings.replay.batch, .training = true})),
      action_(replay.shape().action_bytes),
      mask_(replay.shape().mask_bytes) {
  const int size = settings.replay.batch;
  for (const int first : {0, size}) {
    Batch& batch = batches_.emplace_back(Batch{Table(LabelsOf(algorithm.Loss()), size),
                                               std::vector<int32_t>(size),
                                               std::vector<Priorities::Place>(size)});
    std::iota(batch.rows.begin(), batch.rows.end(), first);
  }
}

void ReplayBatches::ReadNormalizers() {
  if (model_.observation_moments().features() > 0)
    normalizer_.Freeze(model_.observation_moments().Sum());
  span_ = {settings_.replay.n_step, static_cast<float>(settings_.gamma),
           static_cast<float>(settings_.reward_scale),
           static_cast<float>(settings_.reward_clip.value_or(INFINITY))};
  if (model_.return_moments().features() == 0) return;
  // A reward is trained on as the statistics have counted it.
  const Moments rewards = model_.return_moments().Sum();
  span_.reward_clip = static_cast<float>(rewards.peak);
  span_.reward_scale /= static_cast<float>(std::hypot(rewards.means[0], rewards.Deviation(0)));
}

const ReplayBatches::Batch* ReplayBatches::Draw() {
  priorities_.CatchUp();
  if (drawn_ % kNormalizerBatches == 0) ReadNormalizers();
  const int64_t stride = model_.architecture().input().flag_offset();
  const auto now = static_cast<uint32_t>(model_.updates());
  Batch& batch = batches_[drawn_ % 2];
  int64_t ages = 0;
  for (int64_t i = 0; i < std::ssize(batch.rows); ++i) {
    const std::span<std::byte> row = inputs_->bytes(batch.rows[i]);
    ReplayedStep step{row.data(), row.data() + stride, action_.data(), mask_.data()};
    const std::optional<Priorities::Place> place = priorities_.Draw(random_, span_, step);
    if (!place) return nullptr;
    batch.places[i] = *place;
    // A saved replay may be a moment younger than its checkpoint.
    ages += std::max(0, static_cast<int32_t>(now - step.acted_at));
    normalizer_.Apply(row.first(2 * stride));
    *batch.labels.row<float>(ReplayAlgorithm::kReward, i) = step.reward;
    *batch.labels.row<float>(ReplayAlgorithm::kDiscount, i) = step.discount;
    algorithm_.Describe(action_.data(), mask_.data(), random_,
                        {batch.labels, i, reinterpret_cast<float*>(row.data() + (2 * stride))});
  }
  batch.age = ages / std::ssize(batch.rows);
  Weigh(batch);
  ++drawn_;
  return &batch;
}

// The largest weight of each batch is 1.
void ReplayBatches::Weigh(const Batch& batch) const {
  const double least = std::ranges::min(batch.places, {}, &Priorities::Place::priority).priority;
  std::ranges::transform(batch.places, batch.labels.row<float>(ReplayAlgorithm::kWeight),
                         [&](const Priorities::Place& place) {
                           return place.priority == least
                                      ? 1.0F
                                      : static_cast<float>(std::pow(least / place.priority,
                                                                    settings_.replay.importance));
                         });
}

void ReplayBatches::Prioritize(const Batch& batch, std::span<const float> outputs) {
  const TableView labels = batch.labels.View();
  const int columns = model_.architecture().training().outputs();
  for (int64_t i = 0; i < std::ssize(batch.places); ++i) {
    const float error = algorithm_.Error({&outputs[i * columns], columns, labels, i});
    priorities_.Set(batch.places[i], std::pow(error + kLeastError, settings_.replay.priority));
  }
}

}  // namespace hogpen
