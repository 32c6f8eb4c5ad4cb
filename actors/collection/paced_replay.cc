#include "actors/collection/paced_replay.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

namespace hogpen {

PacedReplay::PacedReplay(const LoopPlan& plan, const Scoreboard& scoreboard)
    : plan_(plan),
      settings_(*plan.replay),
      scoreboard_(scoreboard),
      first_step_(scoreboard.StepsTaken()),
      first_update_(scoreboard.records()[0].updates.get()),
      table_(settings_.shape) {
  for (const ParameterGroup& group : plan.program.model.groups())
    target_delay_ = std::lcm(target_delay_, group.every);
  SetRestored(0);
}

void PacedReplay::SetRestored(int64_t steps) {
  // Trained networks would overfit a few new steps, and forget the rest.
  const int64_t refill = std::min(std::max(settings_.start, first_step_ / 10), settings_.size / 2);
  idle_steps_ = std::max({scoreboard_.ShareOf(settings_.start) - first_step_,
                          first_step_ > 0 ? std::min(refill, first_step_) - steps : 0, int64_t{0}});
}

int PacedReplay::MostUpdates() const {
  return static_cast<int>(std::ceil(settings_.updates_per_step * settings_.shape.lanes)) + 1;
}

void PacedReplay::ListUpdates(int64_t steps, int64_t counted, int64_t under_way,
                              std::vector<UpdateRates>& updates) const {
  // Enough to make up for a ratio that binary cannot hold, such as 0.1.
  constexpr double kRounding = 1e-6;
  const auto due = static_cast<int64_t>(
      (static_cast<double>(steps - first_step_ - idle_steps_) * settings_.updates_per_step) +
      kRounding);
  const int64_t done = scoreboard_.records()[0].updates.get() - first_update_;
  const int64_t period = plan_.target_every.value_or(0);
  updates.clear();
  for (int64_t update = done + under_way; update < due && std::ssize(updates) < MostUpdates();
       ++update) {
    const int64_t step = StepOf(update);
    const bool moves_target =
        (counted + update - done + 1) % target_delay_ == 0 &&
        (period == 0 ||
         step / period != StepOf(std::max<int64_t>(0, update - target_delay_)) / period);
    updates.push_back({plan_.RateAt(step), moves_target ? static_cast<float>(settings_.tau) : 0});
  }
}

int64_t PacedReplay::StepOf(int64_t update) const {
  return scoreboard_.RunStep(
      first_step_ + idle_steps_ +
      static_cast<int64_t>(static_cast<double>(update) / settings_.updates_per_step));
}

}  // namespace hogpen
