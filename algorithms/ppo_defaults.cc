// docs/defaults.md has these as a table, and says how they were found.
#include "algorithms/ppo_defaults.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <string>

namespace hogpen {
namespace {

// A run of fewer steps needs all that can be learned from each.
constexpr int64_t kLeastBudget = 200'000;
// Up to here, a run that takes all its steps ends with a better policy if it uses each more often.
constexpr int64_t kShortBudget = 10'000'000;
// Operations of training on one row: from which small minibatches keep a core busy, and from which
// a dense network needs a lower learning rate.
constexpr double kMediumModel = 3e5;
constexpr double kWideModel = 1e6;

constexpr int kShortEpisode = 50;
constexpr int kRollout = 128;
constexpr int kShortestRollout = 16;
constexpr int kFewestEnvs = 32;
constexpr double kFewestBatches = 64;

int PowerOfTwoWithin(double wanted, int least, int most) {
  return static_cast<int>(
      std::bit_floor(static_cast<unsigned>(std::clamp<double>(wanted, least, most))));
}

// A budget is spent half on larger batches and half on more of them. A run that may end sooner
// gains most from updates, so it has no more environments than the device steps as fast as few.
int EnvironmentsFor(const Workload& workload, bool on_gpu, int rollout) {
  const int free = on_gpu ? 1024 : kFewestEnvs;
  if (!workload.budget) return free;
  const auto steps = static_cast<double>(*workload.budget);
  const double wanted = std::min((on_gpu ? 8 : 1) * kFewestEnvs * std::sqrt(steps / 1e6),
                                 steps / rollout / kFewestBatches);
  return PowerOfTwoWithin(wanted, kFewestEnvs, workload.may_end_sooner ? free : 8 * 1024);
}

SuitedDefaults ForCheapSteps(const Workload& workload) {
  const bool on_gpu = workload.steps != Workload::kNative;
  const bool simulated = workload.steps == Workload::kSimulated;
  // A simulator's step is many kernels, however few its environments.
  const int longest = simulated ? kRollout / 4 : kRollout;
  const int envs = workload.total_envs.value_or(EnvironmentsFor(workload, on_gpu, longest));
  const int fewest = workload.operations < kMediumModel ? 8 : 16;
  const int minibatches = PowerOfTwoWithin(envs / 4.0, fewest, on_gpu ? 32 : 16);
  const bool thorough = simulated || (!workload.may_end_sooner && workload.budget <= kShortBudget);
  const bool wide =
      workload.convolves ? workload.large_images() : workload.operations >= kWideModel;
  // At the highest rate, some seeds leave convolutions with too many dead units.
  const char* const rate = wide || simulated ? "0.001" : workload.convolves ? "0.0015" : "0.003";
  const int rollout =
      workload.budget && workload.total_envs
          ? PowerOfTwoWithin(static_cast<double>(*workload.budget) / envs / kFewestBatches,
                             kShortestRollout, longest)
          : longest;
  const int64_t batch = int64_t{envs} * rollout;
  SuitedDefaults suited{on_gpu ? "cheap steps on a GPU" : "cheap steps",
                        {{"learn.total_envs", std::to_string(envs)},
                         {"learn.rollout", std::to_string(rollout)},
                         {"learn.minibatches", std::to_string(minibatches)},
                         {"learn.epochs", thorough ? "4" : "2"},
                         {"learn.learning_rate", rate},
                         {"learn.clip", "0.3"},
                         {"learn.entropy_weight", "0.005"},
                         {"eval.every", std::to_string(8 * batch)},
                         // On a GPU, one evaluation takes as long as millions of steps.
                         {"eval.growth", on_gpu ? "0.5" : "0.25"}}};
  if (workload.budget) suited.values.emplace_back("learn.schedule", "linear");
  // A small model's kernels wait more than they compute, and rounding would gain it little.
  if (workload.batch_on_gpu && workload.operations >= kMediumModel)
    suited.values.emplace_back("learn.precision", "bfloat16");
  return suited;
}

SuitedDefaults ForCostlySteps(const Workload& workload, bool ample) {
  SuitedDefaults suited{"costly steps", {{"learn.rollout", "64"}}};
  Defaults& values = suited.values;
  if (workload.continuous) {
    // With a deviation of 1, a third of all draws lie beyond the bounds.
    values.insert(values.end(), {{"learn.log_std", "-0.5"}, {"learn.entropy_weight", "0"}});
  } else if (workload.operations < kWideModel) {
    values.insert(values.end(), {{"learn.epochs", "6"}, {"learn.learning_rate", "0.0015"}});
  }
  // A value that looks far beyond the time limit is mostly of states that no episode reaches.
  if (workload.time_limit && *workload.time_limit <= kShortEpisode)
    values.emplace_back("learn.gamma", *workload.time_limit <= kShortEpisode / 2 ? "0.9" : "0.95");
  if (ample) values.push_back(EvaluationWorkers(workload));
  return suited;
}

SuitedDefaults ForLargeImages(const Workload& workload) {
  SuitedDefaults suited{"large images",
                        {{"learn.minibatches", "8"},
                         {"learn.epochs", "4"},
                         {"learn.entropy_weight", "0.01"},
                         {"eval.every", "200000"},
                         {"eval.growth", "0.25"}}};
  Defaults& values = suited.values;
  if (workload.batch_on_gpu) values.emplace_back("learn.precision", "bfloat16");
  if (workload.steps != Workload::kEmulated) return suited;
  suited.purpose = "an emulator";
  std::ranges::copy(EmulatorEvaluations(workload), std::back_inserter(values));
  if (workload.batch_on_gpu && !workload.total_envs) {
    // The emulator is then the limit, so it goes on while the last batch is trained on.
    values.insert(
        values.end(),
        {{"learn.total_envs", "128"}, {"learn.rollout", "32"}, {"learn.overlap", "true"}});
  }
  return suited;
}

SuitedDefaults ForSmallImages() {
  return {"small images",
          {{"learn.epochs", "3"},
           {"learn.learning_rate", "0.002"},
           {"learn.entropy_weight", "0.01"},
           {"eval.growth", "0.25"}}};
}

}  // namespace

std::optional<SuitedDefaults> SuitPpo(const Workload& workload) {
  const bool cheap = workload.steps != Workload::kCostly && workload.steps != Workload::kEmulated;
  // A high learning rate needs a batch of some size.
  const bool ample = workload.budget.value_or(kLeastBudget) >= kLeastBudget &&
                     workload.total_envs.value_or(kFewestEnvs) >= kFewestEnvs;
  if (cheap && ample) return ForCheapSteps(workload);
  if (!workload.convolves) {
    const bool has_batch = workload.total_envs.value_or(kFewestEnvs) >= kFewestEnvs;
    return !cheap && has_batch ? std::optional(ForCostlySteps(workload, ample)) : std::nullopt;
  }
  if (workload.large_images()) return ForLargeImages(workload);
  return ample ? std::optional(ForSmallImages()) : std::nullopt;
}

}  // namespace hogpen
