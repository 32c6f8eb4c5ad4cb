#include "actors/actor_environments.h"

#include <algorithm>
#include <utility>

#include "envs/validation.h"

namespace hogpen {

ActorEnvironments::ActorEnvironments(const ActorContext& context, const EnvironmentKind& kind,
                                     bool masks)
    : context_(context),
      kind_(kind),
      share_(context.config, context.index, context.group),
      key_(context.config.learn.update == UpdateMode::kSync
               ? context.EnvironmentKey(Purpose::kEnvironment, share_.first)
               : context.Key(Purpose::kEnvironment)),
      environments_(kind.make({.count = share_.count, .masks = masks, .key = key_})),
      tables_(environments_->tables()),
      lengths_(share_.count) {
  environments_->Reset(key_);
  RequireValidObservations(kind_, tables_, share_.count);
}

Routine ActorEnvironments::Reset() {
  needs_reset_ = false;
  environments_->StartReset(key_);
  std::ranges::fill(lengths_, 0);
  co_yield *environments_;
  RequireValidObservations(kind_, tables_, share_.count);
}

Pending& ActorEnvironments::Step(int count) {
  environments_->Step(count);
  needs_reset_ = count < share_.count;
  return *environments_;
}

void ActorEnvironments::Count(int count, int64_t step) {
  RequireValidStep(kind_, tables_, count);
  ActorRecord& record = context_.record();
  record.steps.Add(count);
  if (count > 0) {
    context_.scoreboard.info(context_.index).Add(environments_->info(), info_places_);
    if (!first_reward_) first_reward_ = tables_.transitions[0].outcome.reward;
  }
  for (int env = 0; env < count; ++env) {
    const auto& [outcome, score, so_far] = tables_.transitions[env];
    if (outcome.reward != 0) record.rewarded.Set(true);
    if (outcome.reward != first_reward_ || outcome.terminated) record.told_apart.Set(true);
    ++lengths_[env];
    if (!score) continue;
    record.last_episodes.Add(step + env, *score, std::exchange(lengths_[env], 0));
    record.episodes.Add(1);
    record.return_sum.Add(*score);
  }
}

}  // namespace hogpen
