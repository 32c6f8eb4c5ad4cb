// Finds a run's key by its path, and says what was meant by one that is unknown.
#ifndef HOGPEN_KEYS_KEY_LOOKUP_H_
#define HOGPEN_KEYS_KEY_LOOKUP_H_

#include <string>
#include <vector>

#include "common/config/yaml_value.h"
#include "keys/config_keys.h"

namespace hogpen {

// Null if there is none.
const Key* FindKey(const std::string& path);

// The names directly under `prefix`, which is empty or ends in a dot.
std::vector<std::string> NamesUnder(const std::string& prefix);

[[noreturn]] void RefuseUnknown(const YamlValue& value, const std::string& path);

}  // namespace hogpen

#endif  // HOGPEN_KEYS_KEY_LOOKUP_H_
