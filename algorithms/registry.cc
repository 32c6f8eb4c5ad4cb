#include "algorithms/registry.h"

#include <stdexcept>

#include "algorithms/actor_critic.h"
#include "algorithms/dqn.h"
#include "algorithms/ppo.h"
#include "algorithms/q_lambda.h"
#include "algorithms/sac.h"

namespace hogpen {

std::unique_ptr<Algorithm> MakeAlgorithm(const LearnSettings& settings,
                                         const Distribution& policy) {
  switch (settings.algorithm.value()) {
    case AlgorithmKind::kQLambda:
      return MakeQLambda(settings, policy);
    case AlgorithmKind::kActorCritic:
      return MakeActorCritic(settings, policy);
    case AlgorithmKind::kPpo:
      return MakePpo(settings, policy);
    default:
      throw std::logic_error("an algorithm is not registered");
  }
}

std::unique_ptr<ReplayAlgorithm> MakeReplayAlgorithm(const LearnSettings& settings,
                                                     const Distribution& policy) {
  switch (settings.algorithm.value()) {
    case AlgorithmKind::kDqn:
      return MakeDqn(settings, policy);
    case AlgorithmKind::kSac:
      return MakeSac(settings, policy);
    default:
      throw std::logic_error("an algorithm is not registered");
  }
}

}  // namespace hogpen
