// Deep Q-learning (Mnih et al., 2015), with double Q-learning (van Hasselt et al., 2016) and a
// duelling head (Wang et al., 2016).
#ifndef HOGPEN_ALGORITHMS_DQN_H_
#define HOGPEN_ALGORITHMS_DQN_H_

#include <memory>

#include "algorithms/replay_algorithm.h"
#include "common/config/config.h"

namespace hogpen {

std::unique_ptr<ReplayAlgorithm> MakeDqn(const LearnSettings& settings, const Distribution& policy);

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_DQN_H_
