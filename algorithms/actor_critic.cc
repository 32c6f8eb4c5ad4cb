// Advantage actor-critic (Mnih et al., 2016) with generalised advantage estimates (Schulman et al.,
// 2016): A3C under hogwild, and A2C under sync.
#include "algorithms/algorithm.h"
#include "algorithms/formulas.h"
#include "algorithms/policy.h"

namespace hogpen {
namespace {

Program BuildActorCritic(const Problem& problem) {
  const Policy policy(problem.policy);
  Program program{problem.model, problem.policy};
  program.act = Formula(policy.Take(policy.Sample()));
  program.value = Formula({{{"value"}, policy.Value()}});

  const Term policy_loss = -(Term::Label({"advantage"}) * policy.LogProbability(policy.Taken()));
  const Term value_loss = SmoothL1(policy.Value() - Term::Label({"target"}), ReturnThreshold());
  const Term entropy = policy.Entropy();
  const Term value_weight = program.Follow(problem.DialOf(kValueWeight));
  const Term entropy_weight = program.Follow(problem.DialOf(kEntropyWeight));
  program.loss =
      Formula(policy_loss + (value_weight * value_loss) - (entropy_weight * entropy),
              {{"policy_loss", policy_loss}, {"value_loss", value_loss}, {"entropy", entropy}});
  return program;
}

}  // namespace

Algorithm ActorCritic() {
  return {.name = "actor_critic",
          .exploration = kEntropyWeight.key,
          .hyperparameters = {kValueWeight, kEntropyWeight},
          .heads = ActorCriticHeads,
          .build = BuildActorCritic};
}

}  // namespace hogpen
