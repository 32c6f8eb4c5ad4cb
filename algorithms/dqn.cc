// Deep Q-learning (Mnih et al., 2015), with double Q-learning (van Hasselt et al., 2016), a
// duelling head (Wang et al., 2016), distributions of returns (Bellemare et al., 2017) and
// Munchausen targets at a temperature of zero (Vieillard et al., 2020).
#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "algorithms/algorithm.h"
#include "algorithms/estimate.h"
#include "algorithms/formulas.h"
#include "algorithms/policy.h"
#include "algorithms/replay_defaults.h"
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
constexpr Hyperparameter kMunchausen{
    .key = "learn.munchausen",
    .initial = 0.8,
    .help =
        "A target is lowered by this share of how much less its action is worth than the best one.",
    .low = 0,
    .high = 0.99};

// Makes the last node's outputs advantages: each is the state's value, plus its own less their
// mean. That is so for each of the bins.
void AppendDuel(Graph& graph, int bins) {
  const int head = graph.last();
  const int features = graph.nodes()[head].inputs[0];
  const Shape shape = bins > 1 ? Shape{bins, graph.shape(head)[0] / bins} : graph.shape(head);
  const Shape of_state = bins > 1 ? Shape{bins, 1} : Shape{1};
  const int advantages = graph.Reshape(head, shape);
  const int value = graph.Reshape(
      AppendHeads(graph, features, std::array{Head{"duel.value", bins}}, Parameter::kAdded),
      of_state);
  const int mean = graph.Add({.operation = Operation::kMean,
                              .inputs = {advantages},
                              .settings = {{"axis", bins > 1 ? 1.0 : 0.0}, {"axes", 1.0}}});
  const int less = graph.Map(Operation::kScale, graph.Reshape(mean, of_state), -1, 0);
  const int each = graph.Add({.operation = Operation::kExpand,
                              .inputs = {graph.Add({Operation::kAdd, {value, less}})},
                              .settings = {{"shape", shape}}});
  graph.Add({Operation::kAdd, {advantages, each}});
}

// The same model, with a head that has the logits of each bin for each action.
Graph WithBinnedHead(const Graph& model, int bins) {
  Graph body = WithoutSpareTensors(model, model.last() - 1);
  const auto outputs = static_cast<int>(bins * model.shape(model.last())[0]);
  AppendHeads(body, model.nodes().back().inputs[0], std::array{Head{kBinsLayer, outputs}});
  return body;
}

// From such logits to each action's mean return, in so many nodes after them.
constexpr int kNodesOfMeans = 5;

void AppendMeans(Graph& graph, int bins, int actions) {
  const int by_action = graph.Add({.operation = Operation::kPermute,
                                   .inputs = {graph.Reshape(graph.last(), {bins, actions})},
                                   .settings = {{"order", Shape{1, 0}}}});
  const int chances = graph.Add({Operation::kSoftmax, {by_action}});
  // A product with a matrix would round the chances in bfloat16.
  Parameter values{.slot = {.shape = {actions, bins}, .constant = true}};
  for (int action = 0; action < actions; ++action) {
    for (const float value : BinValues(bins))
      values.values.push_back(value * static_cast<float>(bins));
  }
  const int each = graph.Add({.operation = Operation::kTensor, .tensors = {graph.Place(values)}});
  graph.Add({.operation = Operation::kMean,
             .inputs = {graph.Add({Operation::kMultiply, {chances, each}})},
             .settings = {{"axis", 1.0}, {"axes", 1.0}}});
}

Program BuildDqn(const Problem& problem) {
  Graph model = problem.model.graph();
  const std::vector<int> head = model.nodes().back().tensors;
  if (!head.empty() && model.parameters()[head[0]].role == Parameter::kHead) {
    if (problem.bins > 1) model = WithBinnedHead(model, problem.bins);
    if (problem[kDuelling] != 0) AppendDuel(model, problem.bins);
    if (problem.bins > 1) AppendMeans(model, problem.bins, problem.policy.logits);
  }
  const bool binned = std::ranges::any_of(model.parameters(), [](const Parameter& parameter) {
    return !parameter.parts.empty() && parameter.parts[0].name.starts_with(kBinsLayer);
  });
  const int estimates = model.last() - (binned ? kNodesOfMeans : 0);
  const auto bins = static_cast<int>(ElementCount(model.shape(estimates)) / problem.policy.logits);

  StepGraph step(model, problem.policy, /*noise=*/0);
  const auto estimate = [&](int node, const Term& action) {
    return Estimate(Pick(step.Read(step.graph().Flatten(node)), action, bins));
  };
  const int later = step.Apply(step.next_observation(), StepGraph::kTarget, estimates);
  const int chooser = step.Apply(step.next_observation(),
                                 problem[kDouble] != 0 ? StepGraph::kHeld : StepGraph::kTarget);
  const Term best =
      Categorical(step.Read(chooser), MaskOf(problem.policy.MaskColumn("next_mask"))).Mode();
  const Term action = Term::Label(problem.policy.ChoiceColumn());
  const Estimate taken =
      estimate(step.ApplyWithDropout(step.observation(), StepGraph::kTrained, estimates), action);
  Term regret = 0;
  // A network's errors hide a small gap between two actions' values, and this widens it.
  if (const double share = problem[kMunchausen]; share > 0) {
    const Term values = step.Read(step.Apply(step.observation(), StepGraph::kTrained));
    const Term legal = Select(MaskOf(problem.policy.MaskColumn()), values, -INFINITY);
    // Without a floor, the values of poor actions would leave the bins, and be slow to recover.
    constexpr double kFloor = -0.3;
    regret = share * Clamp(Pick(values, action) - Largest(legal), kFloor, 0);
  }
  const Estimate::Target target = estimate(later, best).BackUp(0, regret);

  Program program = step.Finish(problem.model.heads());
  // The paper clips the error, with which a value settles below the mean of a rare large reward.
  const Term loss = taken.Loss(target);
  program.loss = Formula(loss, {{"value_loss", loss}, {"action_value", taken.value()}},
                         Abs(taken.value() - target.value));
  program.binned = binned;
  ActEpsilonGreedily(problem, program);
  return program;
}

}  // namespace

Algorithm Dqn() {
  return {.name = "dqn",
          .actions = Algorithm::kOneChoice,
          .replays = true,
          .stochastic = false,
          .large_image_models = {{"residual_conv", /*needs_gpu=*/true}, {"atari"}},
          .bins = 51,
          // With a small model, bins are most of the work, and harm more tasks than they help.
          .least_binned_side = 64,
          .exploration = kEpsilonEnd.key,
          .hyperparameters = {kEpsilonStart, kEpsilonEnd, kEpsilonSteps, kDouble, kDuelling,
                              kMunchausen},
          .defaults = {{"learn.learning_rate", "0.0005"},
                       {"learn.total_envs", "8"},
                       {"learn.target_every", "32"},
                       {"learn.epsilon.steps", "20000"},
                       {"learn.replay.batch", "128"},
                       {"learn.replay.updates_per_step", "0.5"},
                       {"eval.every", "5000"}},
          .suit = SuitDqn,
          .heads = ActionValueHeads,
          .build = BuildDqn};
}

}  // namespace hogpen
