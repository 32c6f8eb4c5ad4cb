// What saved weights say of the spaces that they were trained on.
#ifndef HOGPEN_LEARNER_PLANNING_SAVED_INTERFACE_H_
#define HOGPEN_LEARNER_PLANNING_SAVED_INTERFACE_H_

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "common/config/config.h"

namespace hogpen {

struct SavedInterface {
  std::string key;  // The one that led to the file.
  std::string file;
  nlohmann::json description;  // As docs/graphs.md specifies. Null unless a run wrote the file.
  bool normalizes = false;
};

// Of the weights that a run starts from: Config::trained, or else `weights`, or else the model's
// file. Empty if there are none. What is wrong with a file is said when its tensors are read.
std::optional<SavedInterface> ReadSavedInterface(const Config& config);

// The environment's tree `own`, as the weights took the tree `saved`: with the keys of each Dict in
// that order, and each Box read in that way. Throws UsageError, with the end of a sentence, if the
// two do not hold the same things. `what` is "observation" or "action".
nlohmann::json MatchSpace(const nlohmann::json& saved, nlohmann::json own, const Config& config,
                          const std::string& what);

}  // namespace hogpen

#endif  // HOGPEN_LEARNER_PLANNING_SAVED_INTERFACE_H_
