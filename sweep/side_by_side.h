// Which runs may share the machine, and how many of them.
#ifndef HOGPEN_SWEEP_SIDE_BY_SIDE_H_
#define HOGPEN_SWEEP_SIDE_BY_SIDE_H_

#include <optional>
#include <string>

#include "common/config/config.h"
#include "learner/planning/resolve.h"

namespace hogpen {

inline constexpr int kMostAtOnce = 1024;

// Whether the run's time is part of its result, or decides it.
bool IsTimed(const Config& config);
// Whether runs that differ in this key are compared for their speed.
bool IsAboutSpeed(const std::string& key);

// For a run that is to be one of `runs` at once: its share of the cores as actors, if `given`
// leaves their number open and it does not change what is learned.
// `on_threads` says that the runs are threads of one process.
std::optional<int> ActorsWhenSharing(const Config& given, const Plan& plan, int runs,
                                     bool on_threads = false);

// As many processes with such a run as the cores, the memory and the GPU have room for.
int RunsThatFit(const Plan& plan);

// Shares of the machine add up to 1, apart from rounding.
inline constexpr double kWholeMachine = 1 + 1e-9;
inline int RunsOfShare(double share) { return static_cast<int>(kWholeMachine / share); }

// Whether the runs that are under way, each with its `share`, leave room for one more.
bool HasRoom(const auto& running, double share) {
  for (const auto& each : running) share += each.share;
  return share <= kWholeMachine;
}

}  // namespace hogpen

#endif  // HOGPEN_SWEEP_SIDE_BY_SIDE_H_
