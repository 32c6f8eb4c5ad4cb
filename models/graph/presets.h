// The layer lists that have names. None includes an output head.
#ifndef HOGPEN_MODELS_GRAPH_PRESETS_H_
#define HOGPEN_MODELS_GRAPH_PRESETS_H_

#include <map>
#include <string>
#include <vector>

#include "common/config/layer_spec.h"
#include "common/spaces/shape.h"

namespace hogpen {

std::map<std::string, std::vector<LayerSpec>> Presets();

// A preset's layers for an input of that shape. They start with a flatten if they take a vector and
// it is none. With `pads`, a convolution gets as much more padding as it needs to read the last
// rows and columns.
std::vector<LayerSpec> FitPreset(std::vector<LayerSpec> layers, const Shape& input, bool pads);

// The name of the preset that suits an input.
std::string PresetFor(const Shape& input);

}  // namespace hogpen

#endif  // HOGPEN_MODELS_GRAPH_PRESETS_H_
