#include "learner/loop/running_normalizers.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace hogpen {

RunningNormalizers::RunningNormalizers(const ActorContext& context,
                                       const ObservationEncoder& encoder)
    : plan_(*context.loop),
      model_(context.engine.model()),
      actor_(context.index),
      places_(model_.observation_moments().features() > 0 ? plan_.batch.Counted(encoder.Counted())
                                                          : std::vector<int32_t>()),
      inputs_(encoder.input()),
      observations_(std::ssize(places_) - std::ranges::count(places_, -1)),
      distances_(places_.size()),
      discounted_(context.share().count) {
  for (int32_t feature = 0; feature < std::ssize(places_); ++feature) {
    if (places_[feature] >= 0) counted_.push_back({feature, places_[feature]});
  }
  TakeUp();
}

void RunningNormalizers::Normalize(std::span<std::byte> rows, bool counts) {
  if (places_.empty()) return;
  if (counts && !counted_.empty()) {
    const int64_t row_bytes = model_.architecture().input().observation_bytes();
    winsorized_.resize(rows.size() / row_bytes * counted_.size());
    float* to = winsorized_.data();
    for (const std::byte* row = rows.data(); row < rows.data() + rows.size(); row += row_bytes) {
      for (const auto [feature, place] : counted_) {
        const float mean = inputs_.mean(feature);
        *to = Winsorized(reinterpret_cast<const float*>(row)[place], mean, inputs_.factor(feature));
        distances_[feature] += std::abs(double{*to++} - mean);
      }
    }
    observations_.Add<float>(winsorized_);
  }
  inputs_.Apply(rows);
}

void RunningNormalizers::PublishObservations() {
  if (places_.empty()) return;
  const Moments own = observations_.Take();
  Moments& latest = latest_observations_ = Moments(std::ssize(places_));
  latest.count = own.count;
  latest.rough = rough_;
  // A mean of 0 and a deviation of 1 leave the other values as they are.
  std::ranges::fill(latest.squares, own.count);
  std::ranges::fill(latest.distances, own.count);
  for (size_t i = 0; i < counted_.size(); ++i) {
    latest.means[counted_[i].feature] = own.means[i];
    latest.squares[counted_[i].feature] = own.squares[i];
    latest.distances[counted_[i].feature] = std::exchange(distances_[counted_[i].feature], 0);
  }
  model_.observation_moments().Add(actor_, latest);
}

void RunningNormalizers::Publish(Rollout& rollout) {
  PublishObservations();
  if (model_.return_moments().features() == 0) return;
  const RolloutView& view = rollout.view;
  const RewardSample kind = plan_.batch.reward_sample;
  const float limit = RewardLimit(plan_.batch.returns.reward_clip, rewards_so_far_.peak, kind);
  rollout.returns = plan_.batch.returns;
  rollout.returns.reward_clip = limit;
  for (int64_t first = 0; first < rollout.size(); first += view.envs) {
    of_step_.clear();
    for (int env = 0; env < view.envs; ++env) {
      const float reward = view.floats(Rollout::kReward)[first + env];
      if (rollout.pending(first + env) || (kind == RewardSample::kSingle && reward == 0)) continue;
      of_step_.push_back(discounted_[env].Add(kind, plan_.batch.gamma, ClippedReward(reward, limit),
                                              view.endings()[first + env]));
    }
    if (!of_step_.empty()) returns_.Add<double>(of_step_);
  }
  Moments& latest = latest_returns_ = returns_.Take();
  latest.rough = RoughRewards(rewards_so_far_.peak, rewards_so_far_.rough, latest.peak);
  // An outlier among them must not live on in the returns that follow.
  if (latest.rough) std::ranges::fill(discounted_, RunningReturn());
  model_.return_moments().Add(actor_, latest);
}

Moments RunningNormalizers::Current(const SharedMoments& shared, const Moments& latest) const {
  if (plan_.update != UpdateMode::kLockstep) return shared.Sum();
  // How much of this round the others have published depends on timing.
  Moments moments = shared.Get(SharedMoments::kSettled);
  moments.Merge(latest);
  return moments;
}

void RunningNormalizers::TakeUp() {
  if (!places_.empty()) {
    const Moments seen = Current(model_.observation_moments(), latest_observations_);
    inputs_.Freeze(seen, places_);
    rough_ = RoughObservations(seen.count, seen.rough);
  }
  if (model_.return_moments().features() > 0)
    rewards_so_far_ = Current(model_.return_moments(), latest_returns_);
}

void RunningNormalizers::Refresh(Rollout& rollout) {
  TakeUp();
  if (model_.return_moments().features() == 0) return;
  const RewardStatistics rewards{rewards_so_far_.means[0], rewards_so_far_.Deviation(0),
                                 rewards_so_far_.peak, plan_.batch.reward_sample};
  rollout.largest_return = rewards.Apply(rollout.returns);
}

}  // namespace hogpen
