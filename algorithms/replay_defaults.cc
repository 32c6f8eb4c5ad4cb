// docs/defaults.md has these as a table.
#include "algorithms/replay_defaults.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <string>

namespace hogpen {
namespace {

// Steps from which an evaluation may start more Pythons.
constexpr int64_t kLongRun = 50'000;

// Later values win.
void Extend(SuitedDefaults& suited, const char* purpose, const Defaults& values) {
  suited.purpose = purpose;
  suited.values.insert(suited.values.end(), values.begin(), values.end());
}

std::optional<SuitedDefaults> Finished(SuitedDefaults suited, const Workload& workload) {
  // A goal is seldom far, and the values of goals that no episode came near grow without bound
  // unless the discount holds them down.
  if (workload.hindsight) {
    Extend(suited, "hindsight",
           {{"learn.gamma", "0.95"},
            {"learn.replay.priority", "0"},
            {"eval.every", "1000"},
            {"eval.growth", "0.25"}});
  }
  return suited.values.empty() ? std::nullopt : std::optional(suited);
}

// So many updates for each step of all environments.
std::string UpdatesPerStep(double updates, int envs) { return fmt::format("{}", updates / envs); }

// A simulator steps a thousand environments about as fast as one.
void SuitManyEnvironments(const Workload& workload, int updates, int batch,
                          SuitedDefaults& suited) {
  constexpr int kMany = 128;
  const bool simulated = workload.steps == Workload::kSimulated;
  const int envs = workload.total_envs.value_or(simulated ? 8 * kMany : 1);
  if (envs < kMany || !(simulated || workload.steps == Workload::kOnGpu)) return;
  Extend(suited, "many environments on a GPU",
         {{"learn.total_envs", std::to_string(envs)},
          {"learn.replay.batch", std::to_string(batch)},
          {"learn.replay.start", std::to_string(int64_t{10} * envs)},
          {"learn.replay.updates_per_step", UpdatesPerStep(updates, envs)},
          {"learn.replay.n_step", "3"},
          {"eval.every", std::to_string(int64_t{1000} * envs)},
          {"eval.growth", "0.25"}});
}

void SuitLargeImages(const Workload& workload, SuitedDefaults& suited) {
  Extend(suited, "large images",
         {{"learn.total_envs", "32"},
          {"learn.learning_rate", "0.00025"},
          {"learn.replay.batch", "256"},
          {"learn.replay.start", "20000"},
          {"learn.replay.n_step", "3"},
          {"learn.replay.updates_per_step", UpdatesPerStep(1, 64)},
          {"learn.target_every", "16000"},
          {"learn.epsilon.steps", "500000"},
          {"learn.epsilon.end", "0.01"},
          {"eval.every", "200000"},
          {"eval.growth", "0.5"}});
  if (workload.batch_on_gpu) {
    constexpr int kEnvs = 128;
    // A GPU takes that many updates while the environments step.
    Extend(suited, "large images on a GPU",
           {{"learn.total_envs", std::to_string(kEnvs)},
            {"learn.replay.updates_per_step", UpdatesPerStep(4, kEnvs)},
            {"learn.target_every", "8000"},
            {"learn.replay.priority", "0.5"},
            {"learn.double", "false"}});
    if (workload.budget)
      Extend(suited, "large images on a GPU",
             {{"learn.schedule", "linear"}, {"learn.learning_rate", "0.0003"}});
    // A game's next level may be hundreds of steps without a reward away.
    if (workload.steps == Workload::kEmulated) suited.values.emplace_back("learn.gamma", "0.997");
  }
  if (workload.bfloat16) suited.values.emplace_back("learn.precision", "bfloat16");
  if (workload.steps == Workload::kEmulated)
    Extend(suited, "an emulator", EmulatorEvaluations(workload));
}

}  // namespace

std::optional<SuitedDefaults> SuitDqn(const Workload& workload) {
  SuitedDefaults suited;
  if (workload.large_images()) SuitLargeImages(workload, suited);
  if (workload.hindsight) suited.values.emplace_back("learn.target_every", "500");
  return Finished(suited, workload);
}

std::optional<SuitedDefaults> SuitSac(const Workload& workload) {
  SuitedDefaults suited{workload.batch_on_gpu ? "SAC on a GPU" : "SAC on a CPU",
                        {{"eval.growth", "0.25"}}};
  Defaults& values = suited.values;
  if (workload.budget) values.emplace_back("learn.schedule", "linear");
  if (workload.steps == Workload::kCostly && workload.budget.value_or(kLongRun) >= kLongRun)
    values.push_back(EvaluationWorkers(workload));
  if (workload.preset.starts_with("residual")) {
    // A step moves weights of unit length further, the wider their layer is.
    values.insert(values.end(),
                  {{"learn.unit_norm", "true"},
                   {"learn.learning_rate", workload.preset == "residual" ? "0.0008" : "0.002"}});
    if (workload.bfloat16) values.emplace_back("learn.precision", "bfloat16");
    if (workload.batch_on_gpu)
      values.insert(values.end(), {{"learn.total_envs", "8"}, {"learn.replay.batch", "512"}});
  }
  // A simulator's step takes milliseconds, which is the time of that many updates.
  if (workload.steps == Workload::kSimulated && workload.preset.starts_with("residual")) {
    SuitManyEnvironments(workload, 24, workload.preset == "residual" ? 1024 : 2048, suited);
  } else {
    SuitManyEnvironments(workload, 8, 2048, suited);
  }
  return Finished(suited, workload);
}

std::optional<SuitedDefaults> SuitTd3(const Workload& workload) {
  SuitedDefaults suited;
  SuitManyEnvironments(workload, 8, 2048, suited);
  return Finished(suited, workload);
}

}  // namespace hogpen
