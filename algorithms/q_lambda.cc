// Peng's Q(lambda) on fresh rollouts with no replay, as in PQN (Gallici et al., 2025).
#include <cmath>

#include "algorithms/algorithm.h"
#include "algorithms/formulas.h"
#include "algorithms/policy.h"

namespace hogpen {
namespace {

Program BuildQLambda(const Problem& problem) {
  const Distribution& policy = problem.policy;
  const Term values = Term::Outputs(0, policy.logits);
  Program program{problem.model, policy};
  ActEpsilonGreedily(problem, program);

  // A state is worth its best legal action.
  program.value =
      Formula({{{"value"}, Largest(Select(MaskOf(policy.MaskColumn()), values, -INFINITY))}});

  const Term value = Pick(values, Term::Label(policy.ChoiceColumn()));
  const Term loss = SmoothL1(value - Term::Label({"target"}), ReturnThreshold());
  program.loss = Formula(loss, {{"value_loss", loss}, {"action_value", value}});
  return program;
}

}  // namespace

Algorithm QLambda() {
  return {.name = "q_lambda",
          .actions = Algorithm::kOneChoice,
          .stochastic = false,
          .exploration = kEpsilonEnd.key,
          .hyperparameters = {kEpsilonStart, kEpsilonEnd, kEpsilonSteps},
          .heads = ActionValueHeads,
          .build = BuildQLambda};
}

}  // namespace hogpen
