// Which slots a past version of the policy plays, under self-play.
#ifndef HOGPEN_ACTORS_COLLECTION_SEATING_H_
#define HOGPEN_ACTORS_COLLECTION_SEATING_H_

#include <cmath>
#include <cstdint>
#include <vector>

#include "actors/actor_plan.h"
#include "actors/loop_plan.h"

namespace hogpen {

class Seating {
 public:
  // Those environments that have a past opponent are spread evenly over the run's. It has one of
  // the two seats there, or all those of one team.
  Seating(const LoopPlan& plan, const EnvironmentShare& share)
      : changes_(plan.self_play && plan.teams == 1), past_(share.count) {
    const auto before = [&](int64_t env) {
      return std::llround(plan.self_play->past * static_cast<double>(env));
    };
    for (int slot = 0; plan.self_play && slot < share.count; ++slot) {
      const int64_t env = (share.first + slot) / share.agents;
      past_[slot] =
          before(env + 1) > before(env) &&
          (changes_ ? before(env) % 2 == slot % 2 : before(env) % plan.teams == plan.team);
    }
  }

  bool changes() const { return changes_; }
  bool past(int slot) const { return past_[slot]; }
  // For the end of a game of two, in the environment that has this slot.
  void ChangeSeats(int slot) { std::vector<bool>::swap(past_[slot], past_[slot ^ 1]); }

 private:
  bool changes_;
  std::vector<bool> past_;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_COLLECTION_SEATING_H_
