#include "models/graph/presets.h"

#include <algorithm>
#include <array>

namespace hogpen {
namespace {

LayerSpec Conv(int channels, int kernel, int stride, int padding = 0) {
  return {LayerKind::kConv, channels, kernel, stride, padding};
}

LayerSpec Linear(int features) { return {.kind = LayerKind::kLinear, .outputs = features}; }

LayerSpec HalvingPool() { return {LayerKind::kMaxPool, 0, 3, 2, 1}; }

// One of the three of IMPALA's network, which starts with `first`.
void AppendStage(std::vector<LayerSpec>& layers, const LayerSpec& first) {
  const LayerSpec relu{LayerKind::kRelu};
  const LayerSpec conv = Conv(first.outputs, 3, 1, 1);
  const LayerSpec block{.kind = LayerKind::kResidual, .layers = {relu, conv, relu, conv}};
  layers.insert(layers.end(), {first, HalvingPool(), block, block});
}

// The deep network of Espeholt et al. (2018), without its LSTM.
std::vector<LayerSpec> Impala() {
  const LayerSpec relu{LayerKind::kRelu};
  std::vector<LayerSpec> layers;
  for (const int channels : {16, 32, 32}) AppendStage(layers, Conv(channels, 3, 1, 1));
  layers.insert(layers.end(), {relu, {LayerKind::kFlatten}, Linear(256), relu});
  return layers;
}

// IMPALA's at twice the width and with a last pool, as in Beyond the Rainbow (Clark et al., 2025).
// A stride replaces the first stage, which would be half of the work.
std::vector<LayerSpec> ResidualConv() {
  const LayerSpec relu{LayerKind::kRelu};
  std::vector<LayerSpec> layers;
  AppendStage(layers, Conv(64, 4, 2, 1));
  AppendStage(layers, Conv(64, 3, 1, 1));
  layers.insert(
      layers.end(),
      {HalvingPool(), relu, {LayerKind::kFlatten}, Linear(512), {LayerKind::kLayerNorm}, relu});
  return layers;
}

// One block as in FlashSAC, with layer norms in place of its batch norms.
std::vector<LayerSpec> Residual(int width) {
  const LayerSpec norm{LayerKind::kLayerNorm};
  const LayerSpec relu{LayerKind::kRelu};
  const LayerSpec block{.kind = LayerKind::kResidual,
                        .layers = {Linear(4 * width), norm, relu, Linear(width), norm, relu}};
  return {Linear(width), block, {LayerKind::kRmsNorm}};
}

}  // namespace

std::map<std::string, std::vector<LayerSpec>> Presets() {
  const LayerSpec relu{LayerKind::kRelu};
  const LayerSpec tanh{LayerKind::kTanh};
  const LayerSpec flatten{LayerKind::kFlatten};
  const LayerSpec norm{LayerKind::kLayerNorm};
  return {
      {"small_conv", {Conv(32, 5, 2, 1), relu, Conv(32, 5, 2), relu, flatten, Linear(32), relu}},
      {"tiny_conv", {Conv(16, 3, 1, 1), relu, flatten, Linear(128), relu}},
      {"atari",
       {Conv(32, 8, 4), relu, Conv(64, 4, 2), relu, Conv(64, 3, 1), relu, flatten, Linear(512),
        relu}},
      {"impala", Impala()},
      {"residual_conv", ResidualConv()},
      {"residual_small", Residual(64)},
      {"residual", Residual(256)},
      {"mlp_wide", {Linear(256), relu, Linear(256), relu}},
      {"mlp", {Linear(64), norm, relu, Linear(64), norm, relu}},
      {"mlp_tanh", {Linear(64), tanh, Linear(64), tanh}},
  };
}

std::vector<LayerSpec> FitPreset(std::vector<LayerSpec> layers, const Shape& input, bool pads) {
  if (input.size() == 1) return layers;
  if (layers.front().kind == LayerKind::kLinear)
    layers.insert(layers.begin(), {LayerKind::kFlatten});
  std::array sides = {input[1], input[2]};
  for (LayerSpec& layer : layers) {
    if (layer.kernel == 0) continue;
    const auto slack = [&](int64_t side) {
      return side + (2 * int64_t{layer.padding}) - layer.kernel;
    };
    const auto leaves_out = [&](int64_t side) {
      return slack(side) % layer.stride > layer.padding;
    };
    while (pads && std::ranges::any_of(sides, leaves_out)) ++layer.padding;
    for (int64_t& side : sides) side = (slack(side) / layer.stride) + 1;
  }
  return layers;
}

std::string PresetFor(const Shape& input) {
  if (input.size() == 1) return "mlp";
  const int64_t side = std::min(input[1], input[2]);
  if (side < 16) return "tiny_conv";
  return side < 64 ? "small_conv" : "atari";
}

}  // namespace hogpen
