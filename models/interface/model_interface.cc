#include "models/interface/model_interface.h"

#include <nlohmann/json.hpp>

namespace hogpen {

ModelInterface::ModelInterface(const Space& observation_space, const Space& action_space,
                               bool masks, bool normalizes, bool squashes, bool stochastic)
    : observations(observation_space, masks, normalizes),
      actions(action_space, masks, squashes, stochastic) {
  nlohmann::json fields = {{"observation_space", nlohmann::json::parse(observation_space.json())},
                           {"action_space", nlohmann::json::parse(action_space.json())},
                           {"seen", observations.Seen()},
                           {"masks", masks}};
  if (squashes) fields["squashed"] = true;
  json = fields.dump();
}

}  // namespace hogpen
