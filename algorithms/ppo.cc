// Proximal policy optimisation (Schulman et al., 2017). Where the policy has moved since a rollout
// began, its targets are corrected by V-trace (Espeholt et al., 2018).
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "algorithms/algorithm.h"
#include "algorithms/formulas.h"
#include "algorithms/policy.h"
#include "algorithms/ppo_defaults.h"

namespace hogpen {
namespace {

constexpr Hyperparameter kClip{
    "learn.clip", 0.2,
    "How far the ratio of new to old probability may move from 1 and still be rewarded.", 1e-6,
    1e9};
constexpr Hyperparameter kClipDecays{.key = "learn.clip_decays",
                                     .initial = false,
                                     .help = "Lower learn.clip to zero as the learning rate falls.",
                                     .kind = Hyperparameter::kFlag};
constexpr Hyperparameter kValueClip{
    .key = "learn.value_clip",
    .help = "How far a value may move from the rollout's and still be rewarded.",
    .low = 1e-6,
    .high = 1e9,
    .unset = "none"};
constexpr Hyperparameter kTargetKl{
    .key = "learn.target_kl",
    .help = "Skip a batch's remaining epochs after one whose mean approx_kl is above this.",
    .low = 1e-12,
    .high = 1e9,
    .unset = "none"};

constexpr const char* kKlName = "approx_kl";
enum PpoCoefficient : uint8_t { kClipNow = kLargestReturn + 1, kClones, kHoldsStill };
// A policy that lags can be far enough off for the ratio to overflow.
constexpr double kLargestLogRatio = 20;

Program BuildPpo(const Problem& problem) {
  const Policy policy(problem.policy);
  const Column old_log_probability{"log_probability"};
  Program program{problem.model, problem.policy};

  const Policy::Action action = policy.Sample();
  std::vector<Assignment> stored = policy.Take(action);
  stored.push_back({old_log_probability, policy.LogProbability(action)});
  program.act = Formula(stored);
  program.value = Formula({{{"value"}, policy.Value()}});

  const Term log_probability = policy.LogProbability(policy.Taken());
  Term log_ratio = log_probability - Term::Label(old_log_probability);
  // The stored probability is that of the action which the teacher's has replaced.
  if (problem.taught_steps > 0) log_ratio = Select(Term::Coefficient(kClones), 0, log_ratio);
  Term advantage = Term::Label({"advantage"});
  std::vector<Assignment> corrected = {{{"value"}, policy.Value()},
                                       {{"weight"}, Exp(Min(0, log_ratio))}};
  if (problem.one_batch_behind) {
    // Clipping around the policy that acted would undo the last batch's updates, which came after
    // it. So the clip is around the policy as it is now (Hilton et al., 2022).
    corrected.push_back({old_log_probability, log_probability});
    advantage = advantage * Term::Label({"weight"});
  }
  program.reassess = Formula(corrected);

  const Term clip = Term::Coefficient(kClipNow);
  const Term ratio = Exp(Min(kLargestLogRatio, log_ratio));
  Term policy_loss = -Min(Clamp(ratio, 1 - clip, 1 + clip) * advantage, ratio * advantage);
  if (problem.taught_steps > 0) {
    // Behaviour cloning. Then the policy is held still, as the advantages of a value that knows
    // only the teacher's states would undo what it has learned.
    policy_loss = Select(Term::Coefficient(kClones), -log_probability,
                         Select(Term::Coefficient(kHoldsStill), Square(log_ratio), policy_loss));
  }

  const Term value = policy.Value();
  const Term target = Term::Label({"target"});
  Term value_loss = 0.5 * Square(value - target);
  if (const std::optional<double> limit = problem.Find(kValueClip)) {
    const Term old = Term::Label({"value"});
    value_loss = Max(0.5 * Square(old + Clamp(value - old, -*limit, *limit) - target), value_loss);
  }

  const Term entropy = policy.Entropy();
  const Term value_weight = program.Follow(problem.DialOf(kValueWeight));
  const Term entropy_weight = program.Follow(problem.DialOf(kEntropyWeight));
  program.loss = Formula(policy_loss + (value_weight * value_loss) - (entropy_weight * entropy),
                         {{"policy_loss", policy_loss},
                          {"value_loss", value_loss},
                          {"entropy", entropy},
                          {kKlName, ratio - 1 - log_ratio},
                          {"clip_fraction", Less(clip, Abs(ratio - 1))}});
  const std::vector<std::string>& logged = program.loss.statistics();
  program.kl = {.statistic = static_cast<int>(std::ranges::find(logged, kKlName) - logged.begin()),
                .limit = static_cast<float>(problem.Find(kTargetKl).value_or(INFINITY))};

  program.own_coefficients = [clip = problem.DialOf(kClip), decays = problem[kClipDecays] != 0,
                              schedule = problem.schedule, taught = problem.taught_steps,
                              held = problem.value_steps](int64_t step) {
    Coefficients values{};
    values[kClipNow] = static_cast<float>(clip(step) * (decays ? schedule.Left(step) : 1));
    values[kClones] = step < taught ? 1 : 0;
    values[kHoldsStill] = step < taught + held ? 1 : 0;
    return values;
  };
  return program;
}

}  // namespace

Algorithm Ppo() {
  return {
      .name = "ppo",
      .proximal = true,
      .vector_models = {{"mlp_tanh"}},
      .exploration = kEntropyWeight.key,
      .hyperparameters = {kValueWeight, kEntropyWeight, kClip, kClipDecays, kValueClip, kTargetKl},
      .defaults = {{"learn.update", "sync"},
                   {"learn.learning_rate", "0.0005"},
                   {"learn.optimizer_eps", "1.0e-05"},
                   {"learn.total_envs", "32"},
                   {"learn.rollout", "128"},
                   {"learn.minibatches", "16"},
                   {"learn.epochs", "10"},
                   {"learn.max_grad_norm", "0.5"},
                   {"learn.entropy_weight", "0.003"},
                   {"learn.normalize.advantages", "true"},
                   {"learn.init", "orthogonal"},
                   {"eval.every", "50000"}},
      .suit = SuitPpo,
      .heads = ActorCriticHeads,
      .build = BuildPpo};
}

}  // namespace hogpen
