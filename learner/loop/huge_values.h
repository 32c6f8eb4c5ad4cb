// Finds an environment's number that explains a gradient which is not finite.
#ifndef HOGPEN_LEARNER_LOOP_HUGE_VALUES_H_
#define HOGPEN_LEARNER_LOOP_HUGE_VALUES_H_

#include <span>

#include "objectives/returns.h"

namespace hogpen {

// The value itself, with its sign.
float LargestMagnitude(std::span<const float> values);

// Takes the batch's values of the largest magnitude, and the rule that its rewards were trained by.
// Throws RunError if either is to blame.
void BlameHugeValues(float observation, float reward, const ReturnRule& returns);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_LOOP_HUGE_VALUES_H_
