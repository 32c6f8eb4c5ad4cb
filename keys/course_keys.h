// Lets a number that may change during a run be given as a map from steps to values.
#ifndef HOGPEN_KEYS_COURSE_KEYS_H_
#define HOGPEN_KEYS_COURSE_KEYS_H_

#include <vector>

#include "keys/config_keys.h"

namespace hogpen {

// For those among kDialKeys.
void AllowCourses(std::vector<Key>& keys);

}  // namespace hogpen

#endif  // HOGPEN_KEYS_COURSE_KEYS_H_
