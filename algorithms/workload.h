// What a run is like, for an algorithm that suits its defaults to that. Nothing in it is an
// environment's name or a timing, so a seed repeats on a machine.
#ifndef HOGPEN_ALGORITHMS_WORKLOAD_H_
#define HOGPEN_ALGORITHMS_WORKLOAD_H_

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace hogpen {

struct Workload {
  enum Steps : uint8_t {
    kCostly,     // In Python or a plugin.
    kEmulated,   // An arcade game: costly, but light enough to have many copies.
    kNative,     // A compiled class or a header, on the host.
    kOnGpu,      // The same, inside the rollout's kernel.
    kSimulated,  // A vector in PyTorch or JAX, on a GPU.
  };

  // From so many operations of training on one row.
  bool large_images() const { return convolves && operations >= 1e7; }

  Steps steps = kCostly;
  std::string preset;  // The model's name, if it has one.
  bool batch_on_gpu = false;
  bool bfloat16 = false;  // Whether training would be quicker in it.
  bool convolves = false;
  bool continuous = false;  // Whether any of an action is.
  bool hindsight = false;
  int cores = 1;
  double operations = 0;          // Of training on one row.
  std::optional<int> time_limit;  // Of an episode, in steps, if it is known.
  std::optional<int64_t> budget;  // In steps.
  bool may_end_sooner = false;    // At a return, or after a time.
  std::optional<int> total_envs;  // If the user gave it.
};

// Keys with their values, as YAML.
using Defaults = std::vector<std::pair<std::string, std::string>>;

// Each is one more Python to start, so they are for a run of some length.
inline Defaults::value_type EvaluationWorkers(const Workload& workload) {
  return {"eval.workers", std::to_string(std::min(workload.cores, 8))};
}

// A game lasts thousands of costly steps.
inline Defaults EmulatorEvaluations(const Workload& workload) {
  constexpr int kFewGames = 4;
  constexpr int kFinalGames = 16;
  return {{"eval.episodes", std::to_string(kFewGames)},
          {"eval.final_episodes", std::to_string(kFinalGames)},
          {"eval.workers", std::to_string(std::clamp(workload.cores, kFewGames, kFinalGames))}};
}

struct SuitedDefaults {
  std::string purpose;  // Completes "the defaults are those for".
  Defaults values;
};

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_WORKLOAD_H_
