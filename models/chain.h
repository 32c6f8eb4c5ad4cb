// A graph that is a plain list of conv, linear, layer_norm, relu, tanh and flatten layers.
//
// Such a model is saved in the first format.
#ifndef HOGPEN_MODELS_CHAIN_H_
#define HOGPEN_MODELS_CHAIN_H_

#include <optional>
#include <string>
#include <vector>

#include "models/architecture.h"

namespace hogpen {

struct Layer {
  LayerSpec spec;
  Shape input;
  Shape output;
  TensorSlot weight;  // These two have no size where a layer has no such tensor.
  TensorSlot bias;
  std::string name;  // Its tensors are saved as <name>.weight and <name>.bias.
};

struct Chain {
  // The last is linear. After a script there is only that one, or none if it has its own heads.
  std::vector<Layer> layers;
  std::vector<Head> heads;  // The linear layers side by side that the last one is saved as.
};

// Empty if the graph is anything else.
std::optional<Chain> AsChain(const Architecture& architecture);

}  // namespace hogpen

#endif  // HOGPEN_MODELS_CHAIN_H_
