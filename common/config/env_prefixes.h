// What the start of the key `env` says of an environment.
#ifndef HOGPEN_COMMON_CONFIG_ENV_PREFIXES_H_
#define HOGPEN_COMMON_CONFIG_ENV_PREFIXES_H_

#include <algorithm>
#include <array>
#include <string>

#include "common/config/yaml_value.h"

namespace hogpen {

// Whether it is written in Python.
inline bool IsPythonEnv(const std::string& env) {
  return std::ranges::any_of(
      std::array{"gym:", "pettingzoo:", "envpool:", "gymnax:", "playground:"},
      [&](const char* prefix) { return LowerCase(env).starts_with(prefix); });
}

}  // namespace hogpen

#endif  // HOGPEN_COMMON_CONFIG_ENV_PREFIXES_H_
