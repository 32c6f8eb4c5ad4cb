#include "envs/reward_ledger.h"

#include <utility>

namespace hogpen {

Transition RewardLedger::Start(bool acts) {
  *this = {};
  acts_ = acts;
  return {.pending = true, .idle = !acts};
}

Transition RewardLedger::Step(const SlotEvent& event) {
  const bool acted = std::exchange(acts_, event.acts_next);
  const bool terminated = event.terminated || (event.game_over && !event.truncated);
  if (acted) owed_ = 0;
  // A reward from before an agent's first action counts in its score alone.
  if (owed_) *owed_ += event.reward;
  if (acted || event.reward != 0 || event.terminated || event.truncated) {
    score_ = event.score.value_or(score_.value_or(0) + event.reward);
  }
  Transition transition{.score_so_far = score_, .pending = true, .idle = !acts_};
  if (owed_ && (acts_ || terminated || event.truncated)) {
    transition.outcome = {static_cast<float>(*owed_), terminated, event.truncated};
    transition.pending = false;
    owed_.reset();
  }
  if (event.game_over) transition.score = std::exchange(score_, std::nullopt);
  return transition;
}

}  // namespace hogpen
