#include "tests/engines/models.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/random.h"
#include "models/graph/presets.h"

namespace hogpen {
namespace {

const LayerSpec kRelu = {.kind = LayerKind::kRelu};
const LayerSpec kTanh = {.kind = LayerKind::kTanh};
const LayerSpec kNorm = {.kind = LayerKind::kLayerNorm};
const LayerSpec kFlatten = {.kind = LayerKind::kFlatten};
constexpr int kRandomArchitectures = 24;

LayerSpec Conv(int channels, int kernel, int stride, int padding) {
  return {LayerKind::kConv, channels, kernel, stride, padding};
}
LayerSpec Linear(int features) { return {.kind = LayerKind::kLinear, .outputs = features}; }

InputSpec Floats(const Shape& shape) { return {.shape = shape}; }
InputSpec Bytes(const Shape& shape) { return {shape, InputType::kUint8, 1.0F / 255}; }

Architecture Build(const InputSpec& input, const std::vector<LayerSpec>& body, int outputs) {
  return {input, body, {{.outputs = outputs}}};
}

}  // namespace

Architecture ActorCritic(const InputSpec& input, const std::vector<LayerSpec>& body, int policy,
                         int free, bool value_network) {
  std::vector<Head> heads = {{"policy", policy, HeadRole::kPolicy},
                             {"baseline", 1, HeadRole::kValue}};
  if (free > 0) heads.push_back({"log_std", free, HeadRole::kFree});
  return {input, body, heads, value_network};
}

Architecture RandomArchitecture(uint64_t seed) {
  Random random(seed);
  const auto between = [&](int low, int high) { return low + random.Below(high - low + 1); };
  std::vector<LayerSpec> body;
  const auto add_pointwise = [&] {
    if (random.Below(3) == 0) body.push_back(kNorm);
    if (random.Below(4) != 0) body.push_back(random.Below(3) == 0 ? kTanh : kRelu);
  };

  const bool image = random.Below(4) != 0;
  const Shape shape =
      image ? Shape{between(1, 5), between(7, 23), between(7, 23)} : Shape{between(5, 70)};
  if (random.Below(5) == 0) add_pointwise();
  if (image) {
    int side = static_cast<int>(std::min(shape[1], shape[2]));
    for (int left = between(0, 3); left > 0; --left) {
      const int padding = between(0, 2);
      const int kernel = between(1, std::min(5, side + (2 * padding)));
      const int stride = between(1, 3);
      body.push_back(Conv(between(5, 35), kernel, stride, padding));
      side = ((side + (2 * padding) - kernel) / stride) + 1;
      add_pointwise();
    }
    body.push_back(kFlatten);
    if (random.Below(4) == 0) add_pointwise();
  }
  for (int left = between(0, 2); left > 0; --left) {
    body.push_back(Linear(between(5, 70)));
    add_pointwise();
  }
  const InputSpec input = random.Below(2) == 0 ? Bytes(shape) : Floats(shape);
  return Build(input, body, between(2, 19));
}

Architecture SmallConv() { return Build(Floats({1, 24, 24}), Presets().at("small_conv"), 3); }
Architecture Atari() { return Build(Bytes({4, 84, 84}), Presets().at("atari"), 7); }

Architecture Tiny() {
  return Build(Floats({2, 7, 6}), {Conv(5, 3, 2, 1), kRelu, kFlatten, Linear(11), kNorm, kTanh}, 3);
}

std::vector<Architecture> AllArchitectures() {
  std::vector<Architecture> all = {
      SmallConv(),
      Atari(),
      Build(Floats({1}), {}, 1),
      Build(Bytes({16}), {Linear(8), kRelu}, 8),
      // Aligned blocks of pixels with padding, under a kernel that is not a whole number of blocks.
      Build(Floats({3, 12, 20}), {Conv(8, 6, 4, 4), kRelu, Conv(16, 1, 1, 0), kRelu}, 2),
      // A kernel that skips pixels, then an image of one pixel.
      Build(Bytes({3, 9, 9}), {Conv(8, 2, 3, 0), kRelu, Conv(8, 3, 1, 0), kRelu}, 4),
      Build(Floats({1, 6, 5}), {kTanh, Conv(1, 3, 1, 1), kNorm}, 2),
      // A value network and free outputs, after each kind of input.
      ActorCritic(Floats({5}), {Linear(9), kTanh}, 6, 2, /*value_network=*/true),
      ActorCritic(Bytes({3, 12, 12}), {Conv(8, 4, 2, 0), kNorm, kRelu}, 3, 1,
                  /*value_network=*/true),
      ActorCritic(Floats({2, 3, 4}), {}, 17, 17, /*value_network=*/false),
  };
  for (int seed = 0; seed < kRandomArchitectures; ++seed) all.push_back(RandomArchitecture(seed));
  return all;
}

std::string Describe(const Architecture& architecture) {
  std::string text = architecture.input().type == InputType::kUint8 ? "uint8" : "float32";
  for (const Node& node : architecture.graph().nodes()) {
    text += fmt::format(", {} {}", OperationName(node.operation), ToString(node.shape));
  }
  return text;
}

}  // namespace hogpen
