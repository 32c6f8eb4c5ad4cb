#ifndef HOGPEN_COMMON_CLOCK_H_
#define HOGPEN_COMMON_CLOCK_H_

#include <chrono>

namespace hogpen {

// Seconds on a clock that never jumps, and that all processes of a machine agree on.
inline double Now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace hogpen

#endif  // HOGPEN_COMMON_CLOCK_H_
