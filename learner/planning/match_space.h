// Matches an environment's space to the one that weights were trained on.
#ifndef HOGPEN_LEARNER_PLANNING_MATCH_SPACE_H_
#define HOGPEN_LEARNER_PLANNING_MATCH_SPACE_H_

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "common/config/config.h"

namespace hogpen {

// The environment's tree `own`, as the weights took the tree `saved`: with the keys of each Dict in
// that order, and each Box read in that way. Throws UsageError, with the end of a sentence, if the
// two do not hold the same things. `what` is "observation" or "action".
nlohmann::json MatchSpace(const nlohmann::json& saved, nlohmann::json own, const Config& config,
                          const std::string& what);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_PLANNING_MATCH_SPACE_H_
