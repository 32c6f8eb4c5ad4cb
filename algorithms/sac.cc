// Soft actor-critic, with twin critics and a learned temperature (Haarnoja et al., 2018). Its
// defaults are those of recent work: docs/replay.md names it.
#include <cmath>
#include <numbers>
#include <vector>

#include "algorithms/algorithm.h"
#include "algorithms/critic.h"
#include "algorithms/formulas.h"
#include "algorithms/policy.h"
#include "algorithms/replay_defaults.h"
#include "algorithms/step_graph.h"

namespace hogpen {
namespace {

constexpr Hyperparameter kTemperature{
    .key = "learn.temperature",
    .help =
        "The first weight of the entropy bonus, beside rewards as they are scaled. auto: 0.01, or "
        "1 with one bin.",
    .low = 1e-9,
    .high = 1e6,
    .unset = "auto"};
constexpr Hyperparameter kFixedTemperature{
    .key = "learn.fixed_temperature",
    .initial = false,
    .help = "Keep learn.temperature as it is, and do not learn it.",
    .kind = Hyperparameter::kFlag,
    .fixes_reward_unit = true};
constexpr Hyperparameter kTargetEntropy{
    .key = "learn.target_entropy",
    .help =
        "The entropy that the temperature steers to, with bounds of -1 and 1. auto: minus half "
        "the size of an action, or all of it with one bin.",
    .low = -1e6,
    .high = 1e6,
    .unset = "auto"};

// An action that is drawn by reparametrisation.
struct SquashedDraw {
  int action;  // A node of the step's graph.
  Term log_probability;
  Term overshoot;  // Of the log standard deviations.
};

// `outputs` are the policy's. Each draw of a step has its own `number`.
SquashedDraw AppendDraw(StepGraph& step, int outputs, int size, int number) {
  Graph& graph = step.graph();
  constexpr double kLeast = Policy::kLeastLogStd;
  constexpr double kMost = Policy::kMostLogStd;
  const int unclamped = graph.Slice(outputs, size, size);
  const int log_std = graph.Map(Operation::kClamp, unclamped, kLeast, kMost);
  const int spread =
      graph.Add({Operation::kMultiply,
                 {graph.Map(Operation::kExp, log_std), step.Noise(number * size, size)}});
  const int unsquashed = graph.Add({Operation::kAdd, {graph.Slice(outputs, 0, size), spread}});
  // The logarithm of tanh's slope, in a form that holds where that rounds to zero.
  const Term far = Abs(step.Read(unsquashed));
  const Term log_slope = 2 * (std::numbers::ln2 - far - Log(1 + Exp(-2 * far)));
  const Term wanted = step.Read(unclamped);
  return {graph.Map(Operation::kTanh, unsquashed),
          NormalLogDensity(step.NoiseLabel(number * size, size)) -
              Sum(Clamp(wanted, kLeast, kMost) + log_slope),
          Overshoot(wanted, kLeast, kMost)};
}

Program BuildSac(const Problem& problem) {
  const int size = problem.policy.continuous;
  Graph model = WithoutSpareTensors(problem.model.graph());
  const TwinCritics critics(model, size, problem.bins);
  // With bins a return is about 1, and without them a reward is.
  const bool binned = problem.bins > 1;
  const double first_log = std::log(problem.Find(kTemperature).value_or(binned ? 0.01 : 1));
  const int temperature_tensor = model.Place({.slot = {.shape = {1}},
                                              .parts = {{"log_temperature"}},
                                              .role = Parameter::kAdded,
                                              .fill = static_cast<float>(first_log)});

  StepGraph step(model, problem.policy, /*noise=*/2 * size);
  const SquashedDraw now =
      AppendDraw(step, step.Apply(step.observation(), StepGraph::kTrained), size, 0);
  const SquashedDraw next =
      AppendDraw(step, step.Apply(step.next_observation(), StepGraph::kHeld), size, 1);
  const bool learns_temperature = problem[kFixedTemperature] == 0;
  const Term log_temperature = learns_temperature
                                   ? step.Read(step.graph().Add({.operation = Operation::kTensor,
                                                                 .tensors = {temperature_tensor}}))
                                   : first_log;
  const Term temperature = Exp(Detach(log_temperature));

  const auto [one, other] =
      critics.Both(step, step.next_observation(), next.action, StepGraph::kTarget);
  const TwinCritics::Fit fit =
      critics.FitTo(step, one.Lower(other).BackUp(-temperature * next.log_probability));

  const Term entropy = -now.log_probability;
  const auto [first, second] = critics.Both(step, step.observation(), now.action, StepGraph::kHeld);
  const Term policy_loss = -Min(second.value(), first.value()) - (temperature * entropy);

  Program program = step.Finish(problem.model.heads());
  const Term surplus = Detach(entropy) -
                       program.Follow(problem.DialOf(kTargetEntropy, binned ? -0.5 * size : -size));
  const Term temperature_loss = learns_temperature ? log_temperature * surplus : 0;

  std::vector<ParameterGroup> groups = critics.Groups(static_cast<int>(problem[kPolicyDelay]));
  groups.push_back({"temperature", temperature_tensor, 1, /*decays=*/false});
  program.model.set_groups(groups);
  program.binned = binned;
  program.loss = Formula(fit.loss + policy_loss + now.overshoot + temperature_loss,
                         {{"value_loss", fit.loss},
                          {"action_value", fit.value},
                          {"policy_loss", policy_loss},
                          {"entropy", entropy},
                          {"temperature", temperature}},
                         fit.error);
  ActWithinBounds(problem, Policy(problem.policy).Sample().sample, program);
  return program;
}

}  // namespace

Algorithm Sac() {
  return {.name = "sac",
          .actions = Algorithm::kBounded,
          .replays = true,
          .vector_models = {{.name = "residual", .needs_gpu = true, .least_simulated_inputs = 32},
                            {"residual_small"},
                            {"mlp_wide"}},
          .bins = 101,
          .exploration = kTargetEntropy.key,
          .hyperparameters = {kTemperature, kFixedTemperature, kTargetEntropy, kPolicyDelay},
          .defaults = {{"learn.total_envs", "4"},
                       {"learn.max_grad_norm", "none"},
                       {"learn.tau", "0.02"},
                       {"eval.every", "5000"}},
          .suit = SuitSac,
          .heads = [](const Distribution& policy) -> std::vector<Head> {
            return {{"policy", policy.continuous, HeadRole::kPolicy},
                    {"log_std", policy.continuous, HeadRole::kPolicy}};
          },
          .build = BuildSac};
}

}  // namespace hogpen
