// Which slots a past version of the policy plays, under self-play.
#ifndef HOGPEN_ACTORS_COLLECTION_SEATING_H_
#define HOGPEN_ACTORS_COLLECTION_SEATING_H_

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "actors/actor_plan.h"

namespace hogpen {

class Seating {
 public:
  // Those environments that have a past opponent are spread evenly over the run's.
  Seating(const std::optional<SelfPlaySettings>& settings, const EnvironmentShare& share)
      : past_(share.count) {
    const auto before = [&](int64_t env) {
      return std::llround(settings->past * static_cast<double>(env));
    };
    for (int slot = 0; settings && slot < share.count; slot += 2) {
      const int64_t env = (share.first + slot) / 2;
      if (before(env + 1) > before(env)) past_[slot + (before(env) % 2)] = true;
    }
  }

  bool past(int slot) const { return past_[slot]; }
  // For the end of a game of two, in the environment that has this slot.
  void ChangeSeats(int slot) { std::vector<bool>::swap(past_[slot], past_[slot ^ 1]); }

 private:
  std::vector<bool> past_;
};

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_COLLECTION_SEATING_H_
