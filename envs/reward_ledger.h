// Credits each of a slot's rewards to the last action that it took, and keeps its score.
#ifndef HOGPEN_ENVS_REWARD_LEDGER_H_
#define HOGPEN_ENVS_REWARD_LEDGER_H_

#include <optional>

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
  // For a reset.
  Transition Start(bool acts);
  Transition Step(const SlotEvent& event);
  // Whether an action's outcome has yet to come.
  bool owes() const { return owed_.has_value(); }

 private:
  bool acts_ = true;
  std::optional<double> owed_;   // To the last action, until its outcome has been given.
  std::optional<double> score_;  // Empty until the agent takes part in the game.
};

}  // namespace hogpen

#endif  // HOGPEN_ENVS_REWARD_LEDGER_H_
