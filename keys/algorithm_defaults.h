// The defaults that depend on the algorithm.
#ifndef HOGPEN_KEYS_ALGORITHM_DEFAULTS_H_
#define HOGPEN_KEYS_ALGORITHM_DEFAULTS_H_

#include <string>
#include <vector>

#include "common/config/config.h"

namespace hogpen {

struct AlgorithmDefault {
  std::string algorithm;
  std::string key;
  std::string value;  // As YAML.
};

const std::vector<AlgorithmDefault>& AlgorithmDefaults();

// Sets the keys of a learning run that were neither given nor kept.
void ApplyAlgorithmDefaults(Config& config);

}  // namespace hogpen

#endif  // HOGPEN_KEYS_ALGORITHM_DEFAULTS_H_
