// A layer list with every size inferred, and the place of each tensor in the flat parameter buffer.
//
// Tensors have PyTorch's layouts and start on cache lines. The gaps between them hold zeros, in
// parameters and gradients alike, so an optimizer may treat the whole buffer as one vector.
#ifndef HOGPEN_MODELS_ARCHITECTURE_H_
#define HOGPEN_MODELS_ARCHITECTURE_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "common/model_settings.h"

namespace hogpen {

// One sample's sizes: {features} or {channels, height, width}.
using Shape = std::vector<int64_t>;

int64_t ElementCount(const Shape& shape);
std::string ToString(const Shape& shape);  // "4x84x84"

// What a model is fed. The first layer sees each value times `scale`.
struct InputSpec {
  Shape shape;
  InputType type = InputType::kFloat32;
  float scale = 1.0F;

  int64_t row_bytes() const { return ElementCount(shape) * (type == InputType::kUint8 ? 1 : 4); }
};

// A range of the flat buffer, in floats. `size` is 0 where a layer has no such tensor.
struct TensorSlot {
  Shape shape;
  int64_t offset = 0;
  int64_t size = 0;
};

struct Layer {
  LayerSpec spec;
  Shape input;
  Shape output;
  TensorSlot weight;
  TensorSlot bias;
};

// Consecutive outputs of the last layer. An unnamed head is saved under its index in the list.
struct Head {
  std::string name;
  int outputs = 0;
};

struct NamedTensor {
  std::string name;  // As in a PyTorch state dict: "0.weight", "policy.bias".
  TensorSlot slot;
};

class Architecture {
 public:
  // Appends the heads to `body` as one linear layer, after a flatten if the body ends in an image.
  // Throws UsageError, naming the layer, if the sizes do not fit together.
  Architecture(InputSpec input, std::span<const LayerSpec> body, std::vector<Head> heads);

  const InputSpec& input() const { return input_; }
  // The last is always linear. A linear's input is always a vector, and a conv's an image.
  const std::vector<Layer>& layers() const { return layers_; }
  int outputs() const { return layers_.back().spec.outputs; }
  // Floats in the flat buffer, gaps included: a multiple of 16.
  int64_t flat_size() const { return flat_size_; }

  std::vector<NamedTensor> Tensors() const;
  int64_t ParameterCount() const;
  // Floats that one row produces on its way through all the layers.
  int64_t ActivationCount() const;

 private:
  void Append(const LayerSpec& spec);
  TensorSlot Place(Shape shape);

  InputSpec input_;
  std::vector<Head> heads_;
  std::vector<Layer> layers_;
  int64_t flat_size_ = 0;
};

}  // namespace hogpen

#endif  // HOGPEN_MODELS_ARCHITECTURE_H_
