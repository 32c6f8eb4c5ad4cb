// PPO's defaults for the workloads on which others than its usual ones give a good policy sooner.
#ifndef HOGPEN_ALGORITHMS_PPO_DEFAULTS_H_
#define HOGPEN_ALGORITHMS_PPO_DEFAULTS_H_

#include <optional>

#include "algorithms/workload.h"

namespace hogpen {

std::optional<SuitedDefaults> SuitPpo(const Workload& workload);

}  // namespace hogpen

#endif  // HOGPEN_ALGORITHMS_PPO_DEFAULTS_H_
