// The common signs that a run is not learning, each with the setting to try.
#ifndef HOGPEN_LEARNER_TROUBLE_H_
#define HOGPEN_LEARNER_TROUBLE_H_

#include <string>
#include <vector>

#include "actors/telemetry/scoreboard.h"
#include "learner/planning/resolve.h"
#include "learner/progress.h"

namespace hogpen {

// Sentences, about this launch. A run that reached stop.mean_return has none.
std::vector<std::string> FindTrouble(const Plan& plan, const RunResult& result,
                                     const Scoreboard& scoreboard);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_TROUBLE_H_
