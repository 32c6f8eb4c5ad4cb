#include "envs/reward_ledger.h"

#include <utility>

namespace hogpen {

Transition RewardLedger::Start(size_t slot, bool acts) {
  accounts_[slot] = {.acts = acts};
  return {.pending = true, .idle = !acts};
}

Transition RewardLedger::Step(size_t slot, const SlotEvent& event) {
  auto& [acts, owed, left, score] = accounts_[slot];
  const bool acted = std::exchange(acts, event.acts_next);
  if (acted) owed = 0;
  // A reward from before an agent's first action counts in its score alone.
  if (owed) *owed += event.reward;
  if (left && event.reward != 0) waits_ = true;
  if (acted || event.reward != 0 || event.terminated || event.truncated || event.score) {
    score = event.score.value_or(score.value_or(0) + event.reward);
  }
  if (owed && !left && (event.terminated || event.truncated || event.game_over)) {
    left = {.terminated = event.terminated || !event.truncated, .truncated = event.truncated};
  }
  Transition transition{.score_so_far = score, .pending = true, .idle = !acts};
  if (owed && (acts || event.game_over || (left && !waits_))) {
    transition.outcome = left.value_or(Outcome{});
    transition.outcome.reward = static_cast<float>(*owed);
    transition.pending = false;
    owed.reset();
  }
  if (acts || event.game_over) left.reset();
  if (event.game_over) transition.score = std::exchange(score, std::nullopt);
  return transition;
}

}  // namespace hogpen
