// What may have kept a run that ended well from learning.
#ifndef HOGPEN_LEARNER_CAUTIONS_H_
#define HOGPEN_LEARNER_CAUTIONS_H_

#include <string>
#include <vector>

#include "actors/telemetry/scoreboard.h"
#include "learner/planning/resolve.h"

namespace hogpen {

// `from` and `to` are the counters at this launch's start and at its end.
std::vector<std::string> FindCautions(const Plan& plan, const Totals& from, const Totals& to);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_CAUTIONS_H_
