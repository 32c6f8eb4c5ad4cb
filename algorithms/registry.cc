#include "algorithms/registry.h"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

namespace hogpen {

// Each is defined in a file of its own.
#define HOGPEN_ALGORITHMS(ROW) ROW(QLambda) ROW(ActorCritic) ROW(Ppo) ROW(Dqn) ROW(Sac) ROW(Td3)

#define HOGPEN_ROW(name) Algorithm name();
HOGPEN_ALGORITHMS(HOGPEN_ROW)
#undef HOGPEN_ROW

const std::vector<Algorithm>& Algorithms() {
#define HOGPEN_ROW(name) name(),
  static const std::vector<Algorithm> kAll = {HOGPEN_ALGORITHMS(HOGPEN_ROW)};
#undef HOGPEN_ROW
  return kAll;
}

const Algorithm& AlgorithmOf(const LearnSettings& settings) {
  const std::string name = settings.algorithm.value_or(LearnSettings::kDefaultAlgorithm);
  const auto found = std::ranges::find(Algorithms(), name, &Algorithm::name);
  if (found == Algorithms().end()) throw std::logic_error(name + " is not registered");
  return *found;
}

}  // namespace hogpen
