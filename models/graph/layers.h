// Adds the layers of a configuration, and the heads of a task, to a graph.
#ifndef HOGPEN_MODELS_GRAPH_LAYERS_H_
#define HOGPEN_MODELS_GRAPH_LAYERS_H_

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "common/config/layer_spec.h"
#include "models/graph/graph.h"

namespace hogpen {

enum class HeadRole : uint8_t {
  kPlain,
  kPolicy,  // Starts near zero, under orthogonal initialisation.
  kValue,   // May have a network of its own. It follows the two above.
  kFree,    // Parameters that no layer computes, the same for every row. It comes last.
};

// Consecutive outputs of the model. An unnamed head is saved under its layer's index in the list.
struct Head {
  std::string name;
  int outputs = 0;
  HeadRole role = HeadRole::kPlain;
};

// The name of a layer that gives the logits of a distribution of returns.
inline constexpr const char* kBinsLayer = "return_bins";

// By the names of the input's parts.
using EncoderLayers = std::map<std::string, std::vector<LayerSpec>>;

// How a list's tensors are saved, and how errors name it.
struct LayerNames {
  std::string prefix;              // Before a layer's index.
  std::vector<std::string> given;  // If there are any, one for each layer in place of those.
  std::string title = "model";
};

// The bound of PyTorch's uniform initialization.
float BoundFor(int64_t fan_in);

// Each returns the node of its result. They throw UsageError, naming the layer, if the sizes do not
// fit together.
int AppendLayers(Graph& graph, int from, std::span<const LayerSpec> layers,
                 const LayerNames& names = {});
// The observation's parts as one vector, each after its encoder if it has one. Only a `critic` gets
// them all.
int AppendEncoders(Graph& graph, const EncoderLayers& encoders, const std::string& prefix,
                   bool critic);
// One linear layer, after a flatten, which is saved as one for each head.
int AppendHeads(Graph& graph, int from, std::span<const Head> heads,
                Parameter::Role role = Parameter::kHead);
int AppendFreeHead(Graph& graph, const Head& head);

}  // namespace hogpen

#endif  // HOGPEN_MODELS_GRAPH_LAYERS_H_
