// From a policy's continuous draw to an action within a Box.
#ifndef HOGPEN_COMMON_SPACES_BOUNDS_H_
#define HOGPEN_COMMON_SPACES_BOUNDS_H_

#include "common/any_device.h"

namespace hogpen {

// Bounds further apart than this only say that there are none, as the largest float does.
inline constexpr float kWidestRange = 1e9;

// If `scaled`, -1 and 1 stand for the bounds, so one standard deviation suits any range.
HOGPEN_ANY_DEVICE inline float ToBounds(float draw, float low, float high, bool scaled) {
  const float range = high - low;
  if (scaled) draw = (low + (range / 2)) + (range / 2 * draw);
  return draw < low ? low : (high < draw ? high : draw);
}

}  // namespace hogpen

#endif  // HOGPEN_COMMON_SPACES_BOUNDS_H_
