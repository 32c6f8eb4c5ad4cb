// Credits each of a slot's rewards to the last action that it took, and keeps its score.
//
// An agent that has left may be paid until its game is over, so the outcome of its last action has
// to wait until then. A recurrent model cannot train on an outcome that has waited, so unless the
// environment takes turns, outcomes wait only from the first such reward on.
#ifndef HOGPEN_ENVS_REWARD_LEDGER_H_
#define HOGPEN_ENVS_REWARD_LEDGER_H_

#include <cstddef>
#include <optional>
#include <vector>

#include "envs/vector_environment.h"

namespace hogpen {

// What a step of its environment has done to a slot.
struct SlotEvent {
  double reward = 0;
  bool terminated = false;
  bool truncated = false;
  bool acts_next = true;        // In the next game, if this one is over.
  bool game_over = false;       // It terminates an episode that has not ended otherwise.
  std::optional<double> score;  // The game's own until now, where that is not the sum of rewards.
};

class RewardLedger {
 public:
  RewardLedger(const EnvironmentKind& kind, size_t slots)
      : waits_(kind.takes_turns), accounts_(slots) {}

  // For a reset.
  Transition Start(size_t slot, bool acts);
  Transition Step(size_t slot, const SlotEvent& event);
  // Whether the slot has acted, and has neither ended nor been asked to act since.
  bool awaits_turn(size_t slot) const { return accounts_[slot].owed && !has_left(slot); }
  bool has_left(size_t slot) const { return accounts_[slot].left.has_value(); }

 private:
  struct Account {
    bool acts = true;
    std::optional<double> owed;   // To the last action, until its outcome has been given.
    std::optional<Outcome> left;  // How its episode ended, until it acts again or the game is over.
    std::optional<double> score;  // Empty until the agent takes part in the game.
  };

  bool waits_;
  std::vector<Account> accounts_;
};

}  // namespace hogpen

#endif  // HOGPEN_ENVS_REWARD_LEDGER_H_
