#include "algorithms/formulas.h"

#include <cstdint>
#include <vector>

namespace hogpen {
namespace {

// The chance of a random action.
constexpr int kRandomChance = kLargestReturn + 1;

}  // namespace

std::vector<Head> ActorCriticHeads(const Distribution& policy) {
  std::vector<Head> heads = {{"policy", policy.logits + policy.continuous, HeadRole::kPolicy},
                             {"baseline", 1, HeadRole::kValue}};
  if (policy.continuous > 0) heads.push_back({"log_std", policy.continuous, HeadRole::kFree});
  return heads;
}

std::vector<Head> ActionValueHeads(const Distribution& policy) {
  return {{.outputs = policy.logits}};
}

Term SmoothL1(const Term& error, const Term& threshold) {
  const Term slope = Clamp(error, -threshold, threshold);
  return slope * (error - (0.5 * slope));
}

Term Overshoot(const Term& values, double low, double high) {
  return Sum(Square(values - Clamp(values, low, high)));
}

Term ReturnThreshold() { return Max(1, 2 * Term::Coefficient(kLargestReturn)); }

void ActEpsilonGreedily(const Problem& problem, Program& program) {
  const Distribution& policy = problem.policy;
  const Categorical options(Term::Outputs(0, policy.logits), MaskOf(policy.MaskColumn()));
  program.act =
      Formula({{policy.ChoiceColumn(), options.EpsilonGreedy(Term::Coefficient(kRandomChance))}});
  program.coefficient_names[kRandomChance] = "epsilon";
  program.own_coefficients = [start = problem[kEpsilonStart], end = problem.DialOf(kEpsilonEnd),
                              length = problem[kEpsilonSteps],
                              random_steps = problem.random_steps](int64_t step) {
    Coefficients values{};
    values[kRandomChance] =
        step < random_steps ? 1 : static_cast<float>(Ramp(start, end(step), length, step));
    return values;
  };
}

void ActWithinBounds(const Problem& problem, const Term& action, Program& program) {
  const Term anywhere = (2 * Term::Read(kUniformBuffer, {0, action.width()})) - 1;
  program.act = Formula({{problem.policy.SampleColumn(),
                          Select(Term::Coefficient(kRandomChance), anywhere, action)}});
  program.own_coefficients = [random_steps = problem.random_steps](int64_t step) {
    Coefficients values{};
    values[kRandomChance] = step < random_steps ? 1 : 0;
    return values;
  };
}

}  // namespace hogpen
