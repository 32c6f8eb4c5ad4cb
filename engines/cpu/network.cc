#include "engines/cpu/network.h"

#include <algorithm>
#include <utility>

namespace hogpen::cpu {

Network::Network(const Kernels& kernels, const SharedModel& model, const NetworkSpec& spec)
    : kernels_(kernels),
      model_(model),
      spec_(spec),
      input_size_(ElementCount(model.architecture().input().shape)),
      input_(spec.max_rows * input_size_) {
  if (spec.backward) flat_gradient_ = Buffer(model.architecture().flat_size());
  Plan();
  if (!spec.backward) return;
  const int64_t widest = std::ranges::max_element(steps_, {}, &Step::size)->size;
  for (Buffer& buffer : gradients_) buffer = Buffer(spec.max_rows * widest);
}

void Network::Plan() {
  const std::vector<Layer>& layers = model_.architecture().layers();
  bool channels_last = false;
  bool input_gradient = false;  // Whether there are weights upstream to take it.
  const auto append = [&](auto make, const Layer& layer, const Shape& output, bool relu) {
    const int64_t size = ElementCount(output);
    steps_.push_back({.stage = make({.kernels = kernels_,
                                     .layer = layer,
                                     .weights = model_.weights(spec_.weights).data(),
                                     .gradient = flat_gradient_.data(),
                                     .max_rows = spec_.max_rows,
                                     .input_gradient = input_gradient,
                                     .channels_last = channels_last,
                                     .relu = relu}),
                      .size = size,
                      .relu = relu,
                      .input_gradient = input_gradient,
                      .output = Buffer(spec_.max_rows * size)});
  };

  bool weighted = false;
  for (size_t i = 0; i < layers.size(); ++i) {
    const Layer& layer = layers[i];
    const bool relu = layer.weight.size > 0 && i + 1 < layers.size() &&
                      layers[i + 1].spec.kind == LayerKind::kRelu;
    switch (layer.spec.kind) {
      case LayerKind::kConv:
        // A predictor needs no input gradient, but sums in the same order as a trainer this way.
        if (weighted && !channels_last) {
          append(MakeRelayout, layer, layer.input, false);
          channels_last = true;
        }
        append(MakeConv, layer, layer.output, relu);
        channels_last = true;
        break;
      case LayerKind::kLinear:
        append(MakeLinear, layer, layer.output, relu);
        break;
      case LayerKind::kLayerNorm:
        append(MakeLayerNorm, layer, layer.output, relu);
        break;
      case LayerKind::kRelu:
      case LayerKind::kTanh:
        append(MakeActivation, layer, layer.output, false);
        break;
      case LayerKind::kFlatten:
        if (channels_last) append(MakeRelayout, layer, layer.output, false);
        channels_last = false;
        break;
    }
    weighted = weighted || layer.weight.size > 0;
    input_gradient = weighted && spec_.backward;
    if (relu) ++i;
  }
}

void Network::Refresh() {
  const int64_t version = model_.version(spec_.weights);
  if (version == packed_version_ && !spec_.reread) return;
  for (const Step& step : steps_) step.stage->Pack();
  packed_version_ = version;
}

void Network::Load(std::span<const std::byte> rows, int64_t first) {
  const InputSpec& input = model_.architecture().input();
  const auto bytes = static_cast<int64_t>(rows.size());
  float* to = input_.data() + (first * input_size_);
  if (input.type == InputType::kUint8) {
    kernels_.scale_bytes(reinterpret_cast<const uint8_t*>(rows.data()), bytes, input.scale, to);
  } else {
    kernels_.scale_floats(reinterpret_cast<const float*>(rows.data()), bytes / 4, input.scale, to);
  }
}

bool Network::InputIsFinite(int64_t rows) const {
  return model_.architecture().input().type == InputType::kUint8 ||
         kernels_.all_finite(input_.data(), rows * input_size_);
}

std::span<const float> Network::Forward(int64_t rows) {
  const float* x = input_.data();
  for (const Step& step : steps_) {
    step.stage->Forward(rows, x, step.output.data());
    x = step.output.data();
  }
  return {x, static_cast<size_t>(rows * steps_.back().size)};
}

void Network::Backward(int64_t rows) {
  float* dy = gradients_[0].data();
  float* dx = gradients_[1].data();
  for (size_t i = steps_.size() - 1;; --i) {
    const Step& step = steps_[i];
    const float* x = i == 0 ? input_.data() : steps_[i - 1].output.data();
    if (step.relu) kernels_.relu_backward(step.output.data(), dy, rows * step.size, dy);
    step.stage->Backward(rows, x, step.output.data(), dy, step.input_gradient ? dx : nullptr);
    if (!step.input_gradient) return;
    std::swap(dy, dx);
  }
}

std::span<float> Network::gradient() const {
  return {flat_gradient_.data(), static_cast<size_t>(model_.architecture().flat_size())};
}

}  // namespace hogpen::cpu
