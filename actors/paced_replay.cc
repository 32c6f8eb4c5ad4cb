#include "actors/paced_replay.h"

#include <algorithm>

#include "actors/environment_share.h"

namespace hogpen {

ReplayShape ReplayShapeOf(const Config& config, const ModelInterface& interface) {
  const ReplaySettings& settings = config.learn.replay;
  const Distribution& policy = interface.actions.distribution();
  const int64_t lanes = EnvironmentShare(config, 0, 0).in_rank;
  const int stack = *settings.stack;
  // A step takes a slot, and an episode's start a stack of them.
  const int64_t size = config.stop.steps && *config.stop.steps < settings.size / 2
                           ? std::min(settings.size, 2 * (*config.stop.steps + (lanes * stack)))
                           : settings.size;
  // The least has room for a whole return between the starts of two episodes.
  const int64_t capacity =
      std::max<int64_t>((size + lanes - 1) / lanes, (4 * stack) + settings.n_step);
  return {static_cast<int>(lanes),
          capacity,
          stack,
          interface.observations.input().observation_bytes() / stack,
          4 * (policy.choices + policy.continuous),
          policy.masked ? policy.logits : 0};
}

PacedReplay::PacedReplay(const Config& config, const ModelInterface& interface,
                         const Scoreboard& scoreboard)
    : settings_(config.learn.replay),
      scoreboard_(scoreboard),
      first_step_(scoreboard.StepsTaken()),
      first_update_(scoreboard.records()[0].updates.get()),
      table_(ReplayShapeOf(config, interface)) {
  SetRestored(0);
}

void PacedReplay::SetRestored(int64_t steps) {
  // Trained networks would overfit a few new steps, and forget the rest.
  const int64_t refill = std::min(std::max(settings_.start, first_step_ / 10), settings_.size / 2);
  idle_steps_ = std::max({scoreboard_.ShareOf(settings_.start) - first_step_,
                          first_step_ > 0 ? std::min(refill, first_step_) - steps : 0, int64_t{0}});
}

int64_t PacedReplay::UpdatesFor(int64_t steps) const {
  // Enough to make up for a ratio that binary cannot hold, such as 0.1.
  constexpr double kRounding = 1e-6;
  return static_cast<int64_t>(
      (static_cast<double>(steps - idle_steps_) * settings_.updates_per_step) + kRounding);
}

int64_t PacedReplay::StepOfUpdate() const {
  return scoreboard_.RunStep(
      first_step_ + idle_steps_ +
      static_cast<int64_t>(static_cast<double>(Updates()) / settings_.updates_per_step));
}

}  // namespace hogpen
