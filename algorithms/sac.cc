// Soft actor-critic, with twin critics and a learned temperature (Haarnoja et al., 2018).
#include <cmath>
#include <numbers>
#include <optional>
#include <vector>

#include "algorithms/algorithm.h"
#include "algorithms/critic.h"
#include "algorithms/formulas.h"
#include "algorithms/policy.h"
#include "algorithms/step_graph.h"

namespace hogpen {
namespace {

constexpr Hyperparameter kTemperature{
    "learn.temperature", 1,
    "The first weight of the entropy bonus, beside rewards as they are scaled.", 1e-9, 1e6};
constexpr Hyperparameter kFixedTemperature{
    .key = "learn.fixed_temperature",
    .initial = false,
    .help = "Keep learn.temperature as it is, and do not learn it.",
    .kind = Hyperparameter::kFlag,
    .fixes_reward_unit = true};
constexpr Hyperparameter kTargetEntropy{
    .key = "learn.target_entropy",
    .help =
        "The entropy that the temperature steers to, with bounds of -1 and 1. auto: minus the "
        "size of an action.",
    .low = -1e6,
    .high = 1e6,
    .unset = "auto"};

// An action that is drawn by reparametrisation.
struct SquashedDraw {
  int action;  // A node of the step's graph.
  Term log_probability;
};

// `outputs` are the policy's. Each draw of a step has its own `number`.
SquashedDraw AppendDraw(StepGraph& step, int outputs, int size, int number) {
  Graph& graph = step.graph();
  const int log_std = graph.Map(Operation::kClamp, graph.Slice(outputs, size, size),
                                Policy::kLeastLogStd, Policy::kMostLogStd);
  const int spread =
      graph.Add({Operation::kMultiply,
                 {graph.Map(Operation::kExp, log_std), step.Noise(number * size, size)}});
  const int unsquashed = graph.Add({Operation::kAdd, {graph.Slice(outputs, 0, size), spread}});
  // The logarithm of tanh's slope, in a form that holds where that rounds to zero.
  const Term far = Abs(step.Read(unsquashed));
  const Term log_slope = 2 * (std::numbers::ln2 - far - Log(1 + Exp(-2 * far)));
  return {
      graph.Map(Operation::kTanh, unsquashed),
      NormalLogDensity(step.NoiseLabel(number * size, size)) - Sum(step.Read(log_std) + log_slope)};
}

Program BuildSac(const Problem& problem) {
  const int size = problem.policy.continuous;
  Graph model = WithoutSpareTensors(problem.model.graph());
  const TwinCritics critics(model, size);
  const int temperature_tensor =
      model.Place({.slot = {.shape = {1}},
                   .parts = {{"log_temperature"}},
                   .role = Parameter::kAdded,
                   .fill = static_cast<float>(std::log(problem[kTemperature]))});

  StepGraph step(model, problem.policy, /*noise=*/2 * size);
  const SquashedDraw now =
      AppendDraw(step, step.Apply(step.observation(), StepGraph::kTrained), size, 0);
  const SquashedDraw next =
      AppendDraw(step, step.Apply(step.next_observation(), StepGraph::kHeld), size, 1);
  const bool learns_temperature = problem[kFixedTemperature] == 0;
  const Term log_temperature = learns_temperature
                                   ? step.Read(step.graph().Add({.operation = Operation::kTensor,
                                                                 .tensors = {temperature_tensor}}))
                                   : std::log(problem[kTemperature]);
  const Term temperature = Exp(Detach(log_temperature));

  const Term next_value =
      critics.Lower(step, step.next_observation(), next.action, StepGraph::kTarget);
  const TwinCritics::Fit fit =
      critics.FitTo(step, ReplayTarget(next_value - (temperature * next.log_probability)));

  const Term entropy = -now.log_probability;
  const Term policy_loss = -critics.Lower(step, step.observation(), now.action, StepGraph::kHeld) -
                           (temperature * entropy);

  const Term surplus = Detach(entropy) - problem.Find(kTargetEntropy).value_or(-size);
  const Term temperature_loss = learns_temperature ? log_temperature * surplus : 0;

  Program program = step.Finish(problem.model.heads());
  program.model.set_groups(
      {{"networks"}, {"temperature", temperature_tensor, 1, /*decays=*/false}});
  program.loss = Formula(fit.loss + policy_loss + temperature_loss,
                         {{"value_loss", fit.loss},
                          {"action_value", fit.value},
                          {"policy_loss", policy_loss},
                          {"entropy", entropy},
                          {"temperature", temperature}},
                         fit.error);
  ActWithinBounds(problem, Policy(problem.policy).Sample().sample, program);
  return program;
}

std::optional<SuitedDefaults> SuitSac(const Workload& workload) {
  std::optional<SuitedDefaults> suited = SuitHindsight(workload);
  // A bonus of 1 would outweigh a sparse reward for thousands of updates.
  if (suited) suited->values.emplace_back(kTemperature.key, "0.1");
  return suited;
}

}  // namespace

Algorithm Sac() {
  return {.name = "sac",
          .actions = Algorithm::kBounded,
          .replays = true,
          .vector_model = "mlp_wide",
          .exploration = kTargetEntropy.key,
          .hyperparameters = {kTemperature, kFixedTemperature, kTargetEntropy},
          .defaults = {{"learn.learning_rate", "0.0003"},
                       {"learn.total_envs", "4"},
                       {"learn.max_grad_norm", "none"},
                       {"learn.tau", "0.005"},
                       {"eval.every", "5000"}},
          .suit = SuitSac,
          .heads = [](const Distribution& policy) -> std::vector<Head> {
            return {{"policy", policy.continuous, HeadRole::kPolicy},
                    {"log_std", policy.continuous, HeadRole::kPolicy}};
          },
          .build = BuildSac};
}

}  // namespace hogpen
