// Whether a launch's training return has risen by more than chance explains.
#ifndef HOGPEN_LEARNER_IMPROVEMENT_H_
#define HOGPEN_LEARNER_IMPROVEMENT_H_

#include <optional>

#include "learner/progress.h"

namespace hogpen {

// Mean returns of training episodes.
struct FlatReturn {
  double early = 0;    // In the first quarter of the launch's steps.
  double late = 0;     // In the last quarter.
  double highest = 0;  // Between any two samples.
};

// Empty if a later quarter of the launch or its final evaluation is clearly above its start, or if
// there are too few episodes to tell. `slots` is how many episodes are under way at once.
std::optional<FlatReturn> FindFlatReturn(const History& history,
                                         const std::optional<Evaluation>& final, int64_t slots);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_IMPROVEMENT_H_
