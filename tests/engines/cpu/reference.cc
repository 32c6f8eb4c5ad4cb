#include "tests/engines/cpu/reference.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <utility>

namespace hogpen {
namespace {

struct Layer {
  LayerSpec spec;
  Shape input;
  Shape output;
  TensorSlot weight;  // These two have no size where a layer has no such tensor.
  TensorSlot bias;
};

// Of a graph that is a plain list of layers.
std::vector<Layer> LayersOf(const Graph& graph) {
  const std::map<Operation, LayerKind> kinds = {
      {Operation::kConv, LayerKind::kConv},           {Operation::kLinear, LayerKind::kLinear},
      {Operation::kLayerNorm, LayerKind::kLayerNorm}, {Operation::kRelu, LayerKind::kRelu},
      {Operation::kTanh, LayerKind::kTanh},           {Operation::kReshape, LayerKind::kFlatten}};
  std::vector<Layer> layers;
  for (const Node& node : std::span(graph.nodes()).subspan(1)) {
    Layer& layer = layers.emplace_back(
        Layer{{kinds.at(node.operation)}, graph.shape(node.inputs[0]), node.shape});
    if (node.tensors.empty()) continue;
    layer.weight = graph.slot(node, 0);
    layer.bias = graph.slot(node, 1);
    layer.spec.outputs = static_cast<int>(layer.weight.shape[0]);
    if (node.operation != Operation::kConv) continue;
    layer.spec.kernel = static_cast<int>(layer.weight.shape[2]);
    layer.spec.stride = static_cast<int>(node.Int("stride"));
    layer.spec.padding = static_cast<int>(node.Int("padding"));
  }
  return layers;
}

using Values = std::vector<double>;

// Calls term(input, weight, output) with the indices of each product. A linear is a conv on 1x1.
template <typename Term>
void ForEachTerm(const Layer& layer, Term term) {
  const bool conv = layer.spec.kind == LayerKind::kConv;
  const int64_t kernel = conv ? layer.spec.kernel : 1;
  const Shape in = conv ? layer.input : Shape{layer.input[0], 1, 1};
  const Shape out = conv ? layer.output : Shape{layer.output[0], 1, 1};
  const int64_t depth = in[0] * kernel * kernel;
  for (int64_t o = 0; o < out[0] * out[1] * out[2]; ++o) {
    for (int64_t k = 0; k < depth; ++k) {
      const int64_t y =
          (o / out[2] % out[1] * layer.spec.stride) + (k / kernel % kernel) - layer.spec.padding;
      const int64_t x = (o % out[2] * layer.spec.stride) + (k % kernel) - layer.spec.padding;
      if (y < 0 || y >= in[1] || x < 0 || x >= in[2]) continue;
      term((((k / (kernel * kernel) * in[1]) + y) * in[2]) + x,
           layer.weight.offset + (o / (out[1] * out[2]) * depth) + k, o);
    }
  }
}

// Where the bias of output `o` lies.
int64_t BiasOf(const Layer& layer, int64_t o) {
  return layer.bias.offset + (o * layer.bias.size / ElementCount(layer.output));
}

// The normalized values, and the deviation that they were divided by.
std::pair<Values, double> Standardize(Values x) {
  double mean = 0;
  double variance = 0;
  for (const double value : x) mean += value / std::ssize(x);
  for (const double value : x) variance += (value - mean) * (value - mean) / std::ssize(x);
  const double deviation = std::sqrt(variance + kNormEpsilon);
  for (double& value : x) value = (value - mean) / deviation;
  return {x, deviation};
}

Values Forward(const Layer& layer, std::span<const float> w, const Values& x) {
  Values y = x;
  switch (layer.spec.kind) {
    case LayerKind::kConv:
    case LayerKind::kLinear:
      y.resize(ElementCount(layer.output));
      for (int64_t o = 0; o < std::ssize(y); ++o) y[o] = w[BiasOf(layer, o)];
      ForEachTerm(layer, [&](int64_t i, int64_t k, int64_t o) { y[o] += x[i] * w[k]; });
      break;
    case LayerKind::kLayerNorm:
      y = Standardize(x).first;
      for (int64_t o = 0; o < std::ssize(y); ++o) {
        y[o] = (y[o] * w[layer.weight.offset + o]) + w[layer.bias.offset + o];
      }
      break;
    case LayerKind::kRelu:
      for (double& value : y) value = std::max(value, 0.0);
      break;
    case LayerKind::kTanh:
      for (double& value : y) value = std::tanh(value);
      break;
    default:
      break;
  }
  return y;
}

Values Backward(const Layer& layer, std::span<const float> w, const Values& x, const Values& dy,
                Values& gradient) {
  const int64_t size = std::ssize(x);
  Values dx(size);
  for (int64_t o = 0; layer.bias.size > 0 && o < std::ssize(dy); ++o) {
    gradient[BiasOf(layer, o)] += dy[o];
  }
  switch (layer.spec.kind) {
    case LayerKind::kConv:
    case LayerKind::kLinear:
      ForEachTerm(layer, [&](int64_t i, int64_t k, int64_t o) {
        dx[i] += dy[o] * w[k];
        gradient[k] += dy[o] * x[i];
      });
      break;
    case LayerKind::kLayerNorm: {
      const auto [normalized, deviation] = Standardize(x);
      double shift = 0;
      double slope = 0;
      for (int64_t i = 0; i < size; ++i) {
        gradient[layer.weight.offset + i] += dy[i] * normalized[i];
        dx[i] = dy[i] * w[layer.weight.offset + i];
        shift += dx[i] / size;
        slope += dx[i] * normalized[i] / size;
      }
      for (int64_t i = 0; i < size; ++i) {
        dx[i] = (dx[i] - shift - (slope * normalized[i])) / deviation;
      }
      break;
    }
    case LayerKind::kRelu:
      for (int64_t i = 0; i < size; ++i) dx[i] = x[i] > 0 ? dy[i] : 0;
      break;
    case LayerKind::kTanh:
      for (int64_t i = 0; i < size; ++i) dx[i] = dy[i] / std::pow(std::cosh(x[i]), 2);
      break;
    default:
      return dy;
  }
  return dx;
}

Values InputRow(const InputSpec& input, const InputBuffer& buffer, int64_t row) {
  Values x(ElementCount(input.shape));
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    x[i] = input.type == InputType::kUint8 ? std::to_integer<int>(buffer.bytes(row)[i])
                                           : double{buffer.floats(row)[i]};
    x[i] *= input.scale;
  }
  return x;
}

}  // namespace

Reference ComputeReference(const SharedModel& model, const TrainingBatch& batch) {
  const std::vector<Layer> layers = LayersOf(model.architecture().graph());
  const std::span<const float> w = model.weights(Weights::kOnline);
  const int64_t rows = std::ssize(batch.rows);
  Reference result{.gradient = Values(w.size())};
  for (int64_t row = 0; row < rows; ++row) {
    std::vector<Values> x = {
        InputRow(model.architecture().input(), *batch.inputs, batch.rows[row])};
    for (const Layer& layer : layers) x.push_back(Forward(layer, w, x.back()));
    const Values& y = x.back();
    result.outputs.insert(result.outputs.end(), y.begin(), y.end());

    int64_t action = *batch.labels->row<int32_t>(batch.labels->Find("choices"), row);
    if (action < 0) action = std::ranges::max_element(y) - y.begin();
    const double error = y[action] - *batch.labels->row<float>(batch.labels->Find("target"), row);
    result.loss += (std::abs(error) < 1 ? error * error / 2 : std::abs(error) - 0.5) / rows;
    Values dy(y.size());
    dy[action] = std::clamp(error, -1.0, 1.0) / rows;
    for (size_t i = layers.size(); i-- > 0;) dy = Backward(layers[i], w, x[i], dy, result.gradient);
  }
  return result;
}

}  // namespace hogpen
