// Counts and times with their units, as people write them: 500k, 1.5M; 90s, 2h, 1h30m.
#ifndef HOGPEN_KEYS_UNITS_H_
#define HOGPEN_KEYS_UNITS_H_

#include <cstdint>
#include <string>

#include "common/config/yaml_value.h"

namespace hogpen {

// These take a plain number too. They throw UsageError, with the cause if the form is ambiguous.
int64_t ReadCount(const YamlValue& value, int64_t low, int64_t high);
double ReadSeconds(const YamlValue& value, double low, double high);
// Takes no unit, since 4k of a size is as often 4096 as 4000.
int64_t ReadSize(const YamlValue& value, int64_t low, int64_t high);

// Regular expressions for the forms that have a unit.
std::string CountPattern();
std::string SecondsPattern();

}  // namespace hogpen

#endif  // HOGPEN_KEYS_UNITS_H_
