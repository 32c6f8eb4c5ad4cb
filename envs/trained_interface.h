// What the weights that a run starts from say of the spaces that they were trained on.
#ifndef HOGPEN_ENVS_TRAINED_INTERFACE_H_
#define HOGPEN_ENVS_TRAINED_INTERFACE_H_

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "common/config/config.h"

namespace hogpen {

struct TrainedInterface {
  // Whether they are the run's own, which is resumed or scored.
  bool own() const { return key == "env"; }
  // Null if the description has none.
  nlohmann::json observations() const;

  std::string key;  // The one to blame if they do not fit.
  std::string file;
  nlohmann::json description;  // As docs/graphs.md specifies. Null unless a run wrote the file.
  bool normalizes = false;
  bool binned = false;  // Whether its values are distributions: see learn.bins.
};

// Of Config::trained, or else of `weights`, or else of the model's file. Empty if there is none of
// these. What is wrong with a file is said when its tensors are read.
std::optional<TrainedInterface> ReadTrainedInterface(const Config& config);

// Whether a tree of observations tells the policy which agent it is.
bool HasIdentity(const nlohmann::json& observations);

// agents.identity if it is given, or else as those weights have it.
std::optional<bool> SettledIdentity(const Config& config);

// Whether the model is a user's own, which takes the observation that it was written for.
inline bool HasModule(const Config& config) { return config.model && !config.model->file.empty(); }

}  // namespace hogpen

#endif  // HOGPEN_ENVS_TRAINED_INTERFACE_H_
