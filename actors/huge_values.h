// Finds an environment's number that explains a gradient which is not finite.
#ifndef HOGPEN_ACTORS_HUGE_VALUES_H_
#define HOGPEN_ACTORS_HUGE_VALUES_H_

#include "common/config/config.h"

namespace hogpen {

// Takes the batch's values of the largest magnitude, and the factor of the rewards' normaliser.
// Throws RunError if either is to blame.
void BlameHugeValues(float observation, float reward, float reward_scale,
                     const LearnSettings& settings);

}  // namespace hogpen

#endif  // HOGPEN_ACTORS_HUGE_VALUES_H_
