// Finds a run's key by its path, and says what was meant by one that is unknown.
#ifndef HOGPEN_KEYS_KEY_LOOKUP_H_
#define HOGPEN_KEYS_KEY_LOOKUP_H_

#include <string>
#include <string_view>
#include <vector>

#include "common/config/yaml_value.h"
#include "keys/config_keys.h"

namespace hogpen {

// Null if there is none.
const Key* FindKey(const std::string& path);

// The names directly under `prefix`, which is empty or ends in a dot.
std::vector<std::string> NamesUnder(const std::string& prefix);

[[noreturn]] void RefuseUnknown(const YamlValue& value, const std::string& path);

// Whether the key is a map of the user's own names, each of which an override may set alone.
inline bool HoldsArguments(std::string_view key) {
  return key == "gym.kwargs" || key == "header.options";
}

}  // namespace hogpen

#endif  // HOGPEN_KEYS_KEY_LOOKUP_H_
