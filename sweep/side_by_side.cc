#include "sweep/side_by_side.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace hogpen {
namespace {

// Processes take turns at a GPU, and each has a context there.
constexpr int kMostOnGpu = 4;
// What EstimateMemory leaves out: a run's libraries, and its actors' environments.
constexpr double kRunBytes = 1 << 28;
constexpr double kGpuRunBytes = 3.0 * (1 << 30);

}  // namespace

bool IsTimed(const Config& config) {
  return config.task != TaskKind::kLearn || config.stop.seconds || config.stop.mean_return ||
         config.trace.enabled;
}

bool IsAboutSpeed(const std::string& key) {
  constexpr std::array<std::string_view, 13> kStarts = {
      "actors.", "engine",       "device",          "precision",       "server.",
      "gpu.",    "learn.update", "learn.overlap",   "learn.precision", "learn.env_device",
      "trace.",  "stop.seconds", "stop.mean_return"};
  return std::ranges::any_of(kStarts,
                             [&](std::string_view start) { return key.starts_with(start); });
}

std::optional<int> ActorsWhenSharing(const Config& given, const Plan& plan, int runs,
                                     bool on_threads) {
  const LearnSettings& learn = (plan.teams.empty() ? plan : plan.teams[0]).config.learn;
  if (runs == 1 || given.actors.count || learn.update != UpdateMode::kSync || !learn.total_envs)
    return std::nullopt;
  if (plan.config.device->gpu && !on_threads) runs = std::min(runs, kMostOnGpu);
  return std::clamp(plan.machine.cores / runs, 1, *plan.config.actors.count);
}

int RunsThatFit(const Plan& plan) {
  // They would all choose the same cores.
  if (*plan.config.actors.pin) return 1;
  const bool gpu = plan.config.device->gpu;
  const int actors = *plan.config.actors.count;
  const auto [shared, each] = EstimateMemory(plan);
  const double bytes =
      (gpu ? kGpuRunBytes : 0) + (2 * shared) + (actors * (kRunBytes + (2 * each)));
  const int room =
      std::min(plan.machine.cores / actors,
               static_cast<int>(static_cast<double>(plan.machine.memory_bytes) / bytes));
  return std::max(1, gpu ? std::min(room, kMostOnGpu) : room);
}

}  // namespace hogpen
