// Every configuration key, declared once. Parsing, printing, help and the reference page follow.
#ifndef HOGPEN_KEYS_CONFIG_KEYS_H_
#define HOGPEN_KEYS_CONFIG_KEYS_H_

#include <functional>
#include <string>
#include <vector>

#include "common/config/config.h"

namespace hogpen {

class YamlValue;

struct Key {
  std::string path;  // "actors.count"
  std::string accepts;
  std::string help;
  std::string schema;     // JSON Schema.
  bool required = false;  // By every run that it applies to.
  // Whether the key has any effect on a run with these settings.
  std::function<bool(const Config&)> applies;
  std::string needs;  // If `applies` depends on a setting other than the algorithm, that setting.
  std::function<void(Config&, const YamlValue&)> read;
  std::function<std::string(const Config&)> write;
};

// Keys of one section are next to each other.
const std::vector<Key>& Keys();

}  // namespace hogpen

#endif  // HOGPEN_KEYS_CONFIG_KEYS_H_
