#include "actors/running_normalizers.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "objectives/scaling.h"

namespace hogpen {

namespace {

// As kReturnGrowth, of the largest single reward.
constexpr double kRewardGrowth = 100;

}  // namespace

RunningNormalizers::RunningNormalizers(const ActorContext& context,
                                       const ObservationEncoder& encoder, int envs)
    : settings_(context.config.learn),
      model_(context.engine.model()),
      actor_(context.index),
      places_(model_.observation_moments().features() > 0 ? encoder.Counted()
                                                          : std::vector<int32_t>()),
      inputs_(encoder.input()),
      observations_(std::ssize(places_) - std::ranges::count(places_, -1)),
      distances_(places_.size()),
      discounted_(envs) {
  for (int32_t feature = 0; feature < std::ssize(places_); ++feature) {
    if (places_[feature] >= 0) counted_.push_back({feature, places_[feature]});
  }
  TakeUp();
}

void RunningNormalizers::Normalize(std::span<std::byte> rows, bool acted_on) {
  if (places_.empty()) return;
  if (acted_on && !counted_.empty()) {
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

void RunningNormalizers::PublishRewards() {
  if (model_.return_moments().features() == 0) return;
  Moments& latest = latest_returns_ = returns_.Take();
  latest.rough = RoughRewards(rewards_so_far_.peak, rewards_so_far_.rough, latest.peak);
  // An outlier among them must not live on in the returns that follow.
  if (latest.rough) std::ranges::fill(discounted_, 0);
  model_.return_moments().Add(actor_, latest);
}

float RunningNormalizers::Limit(double growth) const {
  return RewardLimit(static_cast<float>(settings_.reward_clip.value_or(INFINITY)),
                     rewards_so_far_.peak, growth);
}

void RunningNormalizers::Publish(Rollout& rollout) {
  PublishObservations();
  if (model_.return_moments().features() == 0) return;
  rollout.reward_limit = Limit(kReturnGrowth);
  for (int64_t first = 0; first < rollout.size(); first += rollout.envs) {
    of_step_.clear();
    for (int env = 0; env < rollout.envs; ++env) {
      if (rollout.pending(first + env)) continue;
      of_step_.push_back(
          (settings_.gamma * discounted_[env]) +
          ClippedReward(rollout.at(Rollout::kReward, first + env), rollout.reward_limit));
      discounted_[env] = rollout.ending(first + env) == Ending::kNone ? of_step_.back() : 0;
    }
    if (!of_step_.empty()) returns_.Add<double>(of_step_);
  }
  PublishRewards();
}

Moments RunningNormalizers::Current(const SharedMoments& shared, const Moments& latest) const {
  if (settings_.update != UpdateMode::kLockstep) return shared.Sum();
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
  rollout.reward_scale = RewardFactor(rewards_so_far_.means[0], rewards_so_far_.Deviation(0));
  rollout.largest_return =
      static_cast<float>(rewards_so_far_.peak * rollout.reward_scale * settings_.reward_scale);
}

void RunningNormalizers::CountReward(float reward) {
  if (reward == 0 || model_.return_moments().features() == 0) return;
  const float counted = ClippedReward(reward, Limit(kRewardGrowth));
  returns_.Add(std::span(&counted, 1));
}

void RunningNormalizers::Exchange() {
  PublishObservations();
  PublishRewards();
  TakeUp();
}

}  // namespace hogpen
