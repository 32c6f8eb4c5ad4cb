// Twin delayed deep deterministic policy gradient (Fujimoto et al., 2018).
#include <vector>

#include "algorithms/algorithm.h"
#include "algorithms/critic.h"
#include "algorithms/formulas.h"
#include "algorithms/replay_defaults.h"
#include "algorithms/step_graph.h"

namespace hogpen {
namespace {

constexpr Hyperparameter kActionNoise{
    "learn.action_noise", 0.1,
    "The deviation of the noise that is added to an action, whose bounds count as -1 and 1.", 0,
    10};
constexpr Hyperparameter kTargetNoise{
    "learn.target_noise", 0.2,
    "The deviation of the noise that smooths the action at which a target is valued.", 0, 10};
constexpr Hyperparameter kTargetNoiseClip{
    "learn.target_noise_clip", 0.5, "The limit on the magnitude of learn.target_noise.", 0, 10};

// Of an action before tanh, whose slope there is 0.004.
constexpr double kSaturated = 3.5;

Program BuildTd3(const Problem& problem) {
  const int size = problem.policy.continuous;
  Graph model = WithoutSpareTensors(problem.model.graph());
  const TwinCritics critics(model, size, problem.bins);
  StepGraph step(model, problem.policy, /*noise=*/size);
  Graph& graph = step.graph();

  // Target policy smoothing.
  const int noise =
      graph.Map(Operation::kClamp,
                graph.Map(Operation::kScale, step.Noise(0, size), problem[kTargetNoise], 0),
                -problem[kTargetNoiseClip], problem[kTargetNoiseClip]);
  const int later = step.Apply(step.next_observation(), StepGraph::kTarget);
  const int noisy = graph.Add({Operation::kAdd, {graph.Map(Operation::kTanh, later), noise}});
  const int next_action = graph.Map(Operation::kClamp, noisy, -1, 1);

  // Clipped double Q-learning.
  const auto [one, other] =
      critics.Both(step, step.next_observation(), next_action, StepGraph::kTarget);
  const TwinCritics::Fit fit = critics.FitTo(step, one.Lower(other).BackUp());

  // The deterministic policy gradient, through the first critic.
  const int unsquashed = step.Apply(step.observation(), StepGraph::kTrained);
  const int action = graph.Map(Operation::kTanh, unsquashed);
  const Term overshoot = Overshoot(step.Read(unsquashed), -kSaturated, kSaturated);
  const Term policy_loss =
      -critics.First(step, step.observation(), action, StepGraph::kHeld).value();

  Program program = step.Finish(problem.model.heads());
  program.loss =
      Formula(fit.loss + policy_loss + overshoot,
              {{"value_loss", fit.loss}, {"action_value", fit.value}, {"policy_loss", policy_loss}},
              fit.error);
  program.model.set_groups(critics.Groups(static_cast<int>(problem[kPolicyDelay])));
  program.binned = problem.bins > 1;

  const Term exploration =
      program.Follow(problem.DialOf(kActionNoise)) * Term::Read(kNormalBuffer, {0, size});
  ActWithinBounds(problem, Clamp(Tanh(Term::Outputs(0, size)) + exploration, -1, 1), program);
  return program;
}

}  // namespace

Algorithm Td3() {
  return {.name = "td3",
          .actions = Algorithm::kBounded,
          .replays = true,
          .stochastic = false,
          .vector_models = {{"mlp_wide"}},
          .exploration = kActionNoise.key,
          .hyperparameters = {kActionNoise, kTargetNoise, kTargetNoiseClip, kPolicyDelay},
          .defaults = {{"learn.total_envs", "4"},
                       {"learn.max_grad_norm", "none"},
                       {"learn.tau", "0.005"},
                       {"eval.every", "5000"}},
          .suit = SuitTd3,
          .heads = [](const Distribution& policy) -> std::vector<Head> {
            return {{"policy", policy.continuous, HeadRole::kPolicy}};
          },
          .build = BuildTd3};
}

}  // namespace hogpen
