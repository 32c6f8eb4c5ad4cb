// Soft actor-critic, with twin critics and a learned temperature (Haarnoja et al., 2018).
#ifndef HOGPEN_ALGORITHMS_SAC_H_
#define HOGPEN_ALGORITHMS_SAC_H_

#include <memory>

#include "algorithms/replay_algorithm.h"
#include "common/config/config.h"

namespace hogpen {

std::unique_ptr<ReplayAlgorithm> MakeSac(const LearnSettings& settings, const Distribution& policy);

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_SAC_H_
