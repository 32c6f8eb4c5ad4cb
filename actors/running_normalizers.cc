#include "actors/running_normalizers.h"

#include <algorithm>
#include <cmath>

#include "objectives/scaling.h"

namespace hogpen {

RunningNormalizers::RunningNormalizers(const ActorContext& context,
                                       const ObservationEncoder& encoder, int envs)
    : settings_(context.config.learn),
      model_(context.engine.model()),
      actor_(context.index),
      continuous_(encoder.Continuous()),
      observations_(model_.observation_moments().features()),
      discounted_(envs) {
  inputs_.Freeze(model_.observation_moments().Sum());
}

void RunningNormalizers::Normalize(std::span<std::byte> rows, bool acted_on) {
  if (model_.observation_moments().features() == 0) return;
  if (acted_on)
    observations_.Add(
        std::span(reinterpret_cast<const float*>(rows.data()), rows.size() / sizeof(float)));
  inputs_.Apply(rows);
}

void RunningNormalizers::PublishObservations() {
  if (model_.observation_moments().features() == 0) return;
  Moments& latest = latest_observations_ = observations_.Take();
  for (size_t i = 0; i < continuous_.size(); ++i) {
    if (continuous_[i]) continue;
    // These leave a flag as it is.
    latest.means[i] = 0;
    latest.squares[i] = latest.count;
  }
  model_.observation_moments().Add(actor_, latest);
}

void RunningNormalizers::Publish(const Rollout& rollout) {
  PublishObservations();
  if (model_.return_moments().features() == 0) return;
  const auto clip = static_cast<float>(settings_.reward_clip.value_or(INFINITY));
  for (int64_t first = 0; first < rollout.size(); first += rollout.envs) {
    of_step_.clear();
    for (int env = 0; env < rollout.envs; ++env) {
      if (rollout.pending(first + env)) continue;
      of_step_.push_back((settings_.gamma * discounted_[env]) +
                         ClippedReward(rollout.at(Rollout::kReward, first + env), clip));
      discounted_[env] = rollout.ending(first + env) == Ending::kNone ? of_step_.back() : 0;
    }
    if (!of_step_.empty()) returns_.Add<double>(of_step_);
  }
  model_.return_moments().Add(actor_, latest_returns_ = returns_.Take());
}

Moments RunningNormalizers::Current(const SharedMoments& shared, const Moments& latest) const {
  if (settings_.update != UpdateMode::kLockstep) return shared.Sum();
  // How much of this round the others have published depends on timing.
  Moments moments = shared.Get(SharedMoments::kSettled);
  moments.Merge(latest);
  return moments;
}

void RunningNormalizers::RefreshObservations() {
  if (model_.observation_moments().features() == 0) return;
  inputs_.Freeze(Current(model_.observation_moments(), latest_observations_));
}

void RunningNormalizers::Refresh(Rollout& rollout) {
  RefreshObservations();
  if (model_.return_moments().features() == 0) return;
  const Moments returns = Current(model_.return_moments(), latest_returns_);
  rollout.reward_scale = RewardFactor(returns.means[0], returns.Deviation(0));
  rollout.largest_return =
      static_cast<float>(returns.peak * rollout.reward_scale * settings_.reward_scale);
}

}  // namespace hogpen
