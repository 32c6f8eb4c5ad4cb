#include "models/architecture.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "common/error.h"
#include "common/shared_memory.h"

namespace hogpen {
namespace {

constexpr int64_t kFloatsPerLine = kCacheLine / sizeof(float);
// Keeps every index into one tensor or one row within 32 bits.
constexpr double kMaxElements = 1 << 30;

void CheckSize(const Shape& shape, size_t index) {
  if (std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<>()) > kMaxElements) {
    throw UsageError(fmt::format("model layer {} needs a {} tensor; the limit is {:.0f} values",
                                 index, ToString(shape), kMaxElements));
  }
}

Shape ConvOutput(const LayerSpec& spec, const Shape& input, size_t index) {
  if (input.size() != 3) {
    throw UsageError(
        fmt::format("model layer {} (conv) needs an image, but gets a vector of {} values; use "
                    "linear layers, or the preset \"mlp\"",
                    index, input[0]));
  }
  const int64_t height = input[1] + (2 * int64_t{spec.padding});
  const int64_t width = input[2] + (2 * int64_t{spec.padding});
  if (spec.kernel > std::min(height, width)) {
    throw UsageError(
        fmt::format("model layer {} (conv) has kernel {}, but its input is only {} with padding "
                    "{}; use a smaller kernel, more padding or smaller strides before it",
                    index, spec.kernel, ToString(input), spec.padding));
  }
  return {spec.outputs, ((height - spec.kernel) / spec.stride) + 1,
          ((width - spec.kernel) / spec.stride) + 1};
}

}  // namespace

int64_t ElementCount(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

std::string ToString(const Shape& shape) { return fmt::format("{}", fmt::join(shape, "x")); }

Architecture::Architecture(InputSpec input, std::span<const LayerSpec> body,
                           std::vector<Head> heads)
    : input_(std::move(input)), heads_(std::move(heads)) {
  CheckSize(input_.shape, 0);
  for (const LayerSpec& spec : body) Append(spec);
  if ((layers_.empty() ? input_.shape : layers_.back().output).size() != 1) {
    Append({.kind = LayerKind::kFlatten});
  }
  int outputs = 0;
  for (const Head& head : heads_) outputs += head.outputs;
  Append({.kind = LayerKind::kLinear, .outputs = outputs});
}

void Architecture::Append(const LayerSpec& spec) {
  const size_t index = layers_.size();
  const Shape input = layers_.empty() ? input_.shape : layers_.back().output;
  Layer layer{.spec = spec, .input = input, .output = input};
  switch (spec.kind) {
    case LayerKind::kConv:
      layer.output = ConvOutput(spec, input, index);
      layer.weight = Place({spec.outputs, input[0], spec.kernel, spec.kernel});
      layer.bias = Place({spec.outputs});
      break;
    case LayerKind::kLinear:
      if (input.size() != 1) {
        throw UsageError(
            fmt::format("model layer {} (linear) needs a vector, but gets a {} image; put "
                        "\"flatten\" before it",
                        index, ToString(input)));
      }
      layer.output = {spec.outputs};
      layer.weight = Place({spec.outputs, input[0]});
      layer.bias = Place({spec.outputs});
      break;
    case LayerKind::kLayerNorm:
      layer.weight = Place(input);
      layer.bias = Place(input);
      break;
    case LayerKind::kFlatten:
      layer.output = {ElementCount(input)};
      break;
    case LayerKind::kRelu:
    case LayerKind::kTanh:
      break;
  }
  CheckSize(layer.output, index);
  layers_.push_back(std::move(layer));
}

TensorSlot Architecture::Place(Shape shape) {
  CheckSize(shape, layers_.size());
  const int64_t size = ElementCount(shape);
  const int64_t offset = flat_size_;
  flat_size_ += (size + kFloatsPerLine - 1) / kFloatsPerLine * kFloatsPerLine;
  return {.shape = std::move(shape), .offset = offset, .size = size};
}

std::vector<NamedTensor> Architecture::Tensors() const {
  std::vector<NamedTensor> tensors;
  const size_t last = layers_.size() - 1;
  for (size_t i = 0; i < last; ++i) {
    if (layers_[i].weight.size == 0) continue;
    tensors.push_back({fmt::format("{}.weight", i), layers_[i].weight});
    tensors.push_back({fmt::format("{}.bias", i), layers_[i].bias});
  }
  const int64_t features = layers_[last].input[0];
  int64_t row = 0;
  for (const Head& head : heads_) {
    const std::string name = head.name.empty() ? std::to_string(last) : head.name;
    tensors.push_back({name + ".weight",
                       {.shape = {head.outputs, features},
                        .offset = layers_[last].weight.offset + (row * features),
                        .size = head.outputs * features}});
    tensors.push_back({name + ".bias",
                       {.shape = {head.outputs},
                        .offset = layers_[last].bias.offset + row,
                        .size = head.outputs}});
    row += head.outputs;
  }
  return tensors;
}

int64_t Architecture::ParameterCount() const {
  int64_t count = 0;
  for (const Layer& layer : layers_) count += layer.weight.size + layer.bias.size;
  return count;
}

int64_t Architecture::ActivationCount() const {
  int64_t count = ElementCount(input_.shape);
  for (const Layer& layer : layers_) count += ElementCount(layer.output);
  return count;
}

}  // namespace hogpen
