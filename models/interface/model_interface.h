// How a model meets an environment: what it is fed, and what its outputs stand for.
#ifndef HOGPEN_MODELS_INTERFACE_MODEL_INTERFACE_H_
#define HOGPEN_MODELS_INTERFACE_MODEL_INTERFACE_H_

#include <string>

#include "common/spaces/space.h"
#include "models/interface/action_decoder.h"
#include "models/interface/observation_encoder.h"

namespace hogpen {

struct ModelInterface {
  // Throws UsageError if no policy can be made for the spaces.
  ModelInterface(const Space& observation_space, const Space& action_space, bool masks,
                 bool normalizes, bool squashes = false, bool stochastic = true);

  ObservationEncoder observations;
  ActionDecoder actions;
  std::string json;  // For the description of a saved model, so that Python can do the same.
};

}  // namespace hogpen

#endif  // HOGPEN_MODELS_INTERFACE_MODEL_INTERFACE_H_
