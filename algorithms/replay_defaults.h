// The defaults of DQN, SAC and TD3 for each kind of run, as Algorithm::suit.
#ifndef HOGPEN_ALGORITHMS_REPLAY_DEFAULTS_H_
#define HOGPEN_ALGORITHMS_REPLAY_DEFAULTS_H_

#include <optional>

#include "algorithms/workload.h"

namespace hogpen {

std::optional<SuitedDefaults> SuitDqn(const Workload& workload);
std::optional<SuitedDefaults> SuitSac(const Workload& workload);
std::optional<SuitedDefaults> SuitTd3(const Workload& workload);

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_REPLAY_DEFAULTS_H_
