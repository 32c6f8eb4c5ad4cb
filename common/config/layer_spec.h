// A model as a configuration spells it out.
#ifndef HOGPEN_COMMON_CONFIG_LAYER_SPEC_H_
#define HOGPEN_COMMON_CONFIG_LAYER_SPEC_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace hogpen {

enum class LayerKind : uint8_t {
  kConv,
  kLinear,
  kLayerNorm,
  kRelu,
  kTanh,
  kFlatten,
  kElu,
  kGelu,
  kSilu,
  kSigmoid,
  kMaxPool,
  kAvgPool,
  kGroupNorm,
  kResidual,
  kGru,
  kLstm,
  kMinGru,
  kRmsNorm,
  kSoftmax,
  kAttention,
  kMean,
  kReshape,
  kDropout,
};

// One entry of a layer list. Each kind computes what its torch.nn module computes by default;
// layer_norm and rms_norm normalise over a whole vector or image, or over each entity.
struct LayerSpec {
  LayerKind kind = LayerKind::kRelu;
  // Channels of a conv, groups of a group_norm, heads of an attention, features of the others.
  int outputs = 0;
  int kernel = 0;  // This and the next two are a conv's or a pool's, the same along both axes.
  int stride = 1;
  int padding = 0;
  std::vector<LayerSpec> layers;  // A residual adds their result to its input.
  std::vector<int64_t> shape;     // Of a reshape. One size may be -1, for what is left.
  double rate = 0;                // Of a dropout.

  bool operator==(const LayerSpec&) const = default;
};

// A preset's name, or else a layer list.
struct LayersSetting {
  std::string preset;
  std::vector<LayerSpec> layers;
};

// By the name of the part of the observation that each one takes.
using EncoderSettings = std::map<std::string, LayersSetting>;

}  // namespace hogpen

#endif  // HOGPEN_COMMON_CONFIG_LAYER_SPEC_H_
