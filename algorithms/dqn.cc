// Deep Q-learning (Mnih et al., 2015), with double Q-learning (van Hasselt et al., 2016) and a
// duelling head (Wang et al., 2016).
#include <array>
#include <optional>
#include <vector>

#include "algorithms/algorithm.h"
#include "algorithms/formulas.h"
#include "algorithms/policy.h"
#include "algorithms/step_graph.h"

namespace hogpen {
namespace {

constexpr Hyperparameter kDouble{
    .key = "learn.double",
    .initial = true,
    .help = "The online network chooses the action that the target network values.",
    .kind = Hyperparameter::kFlag};
constexpr Hyperparameter kDuelling{
    .key = "learn.duelling",
    .initial = true,
    .help = "The head is a state's value plus advantages. Not for a module that has its own head.",
    .kind = Hyperparameter::kFlag};

// Makes the head's outputs advantages: each value is the state's, plus its own less their mean.
void AppendDuel(Graph& graph) {
  const int advantages = graph.last();
  const int features = graph.nodes()[advantages].inputs[0];
  const int value =
      AppendHeads(graph, features, std::array{Head{"duel.value", 1}}, Parameter::kAdded);
  const int mean = graph.Add({.operation = Operation::kMean,
                              .inputs = {advantages},
                              .settings = {{"axis", 0.0}, {"axes", 1.0}}});
  const int less = graph.Map(Operation::kScale, graph.Reshape(mean, {1}), -1, 0);
  const int each = graph.Add({.operation = Operation::kExpand,
                              .inputs = {graph.Add({Operation::kAdd, {value, less}})},
                              .settings = {{"shape", graph.shape(advantages)}}});
  graph.Add({Operation::kAdd, {advantages, each}});
}

Program BuildDqn(const Problem& problem) {
  Graph model = problem.model.graph();
  const std::vector<int>& head = model.nodes().back().tensors;
  if (problem[kDuelling] != 0 && !head.empty() &&
      model.parameters()[head[0]].role == Parameter::kHead) {
    AppendDuel(model);
  }

  StepGraph step(model, problem.policy, /*noise=*/0);
  const Term values = step.Read(step.ApplyWithDropout(step.observation(), StepGraph::kTrained));
  const Term later = step.Read(step.Apply(step.next_observation(), StepGraph::kTarget));
  const Term chooser = problem[kDouble] != 0
                           ? step.Read(step.Apply(step.next_observation(), StepGraph::kHeld))
                           : later;
  const Term best = Categorical(chooser, MaskOf(problem.policy.MaskColumn("next_mask"))).Mode();
  const Term value = Pick(values, Term::Label(problem.policy.ChoiceColumn()));
  const Term error = value - ReplayTarget(Pick(later, best));

  Program program = step.Finish(problem.model.heads());
  // The paper clips the error, with which a value settles below the mean of a rare large reward.
  const Term loss = WeightedSquare(error);
  program.loss = Formula(loss, {{"value_loss", loss}, {"action_value", value}}, Abs(error));
  ActEpsilonGreedily(problem, program);
  return program;
}

std::optional<SuitedDefaults> SuitDqn(const Workload& workload) {
  std::optional<SuitedDefaults> suited = SuitHindsight(workload);
  if (suited) suited->values.emplace_back("learn.target_every", "500");
  return suited;
}

}  // namespace

Algorithm Dqn() {
  return {.name = "dqn",
          .actions = Algorithm::kOneChoice,
          .replays = true,
          .stochastic = false,
          .exploration = kEpsilonEnd.key,
          .hyperparameters = {kEpsilonStart, kEpsilonEnd, kEpsilonSteps, kDouble, kDuelling},
          .defaults = {{"learn.learning_rate", "0.0005"},
                       {"learn.total_envs", "8"},
                       {"learn.target_every", "125"},
                       {"learn.epsilon.steps", "20000"},
                       {"learn.replay.batch", "128"},
                       {"learn.replay.updates_per_step", "0.5"},
                       {"eval.every", "5000"}},
          .suit = SuitDqn,
          .heads = ActionValueHeads,
          .build = BuildDqn};
}

}  // namespace hogpen
