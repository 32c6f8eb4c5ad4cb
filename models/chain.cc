#include "models/chain.h"

#include <algorithm>
#include <string_view>

namespace hogpen {
namespace {

constexpr std::string_view kWeight = ".weight";

std::optional<LayerSpec> SpecOf(const Graph& graph, const Node& node) {
  const Shape& input = graph.shape(node.inputs[0]);
  const bool weighted = node.tensors.size() == 2;
  const auto size = [&](size_t axis) { return static_cast<int>(graph.slot(node, 0).shape[axis]); };
  if (node.operation == Operation::kConv && weighted) {
    return LayerSpec{LayerKind::kConv, size(0), size(2), static_cast<int>(node.Int("stride")),
                     static_cast<int>(node.Int("padding"))};
  }
  if (node.operation == Operation::kLinear && weighted && input.size() == 1) {
    return LayerSpec{LayerKind::kLinear, size(0)};
  }
  if (node.operation == Operation::kLayerNorm && weighted &&
      node.Int("axes") == std::ssize(input) && node.Real("epsilon") == kNormEpsilon) {
    return LayerSpec{LayerKind::kLayerNorm};
  }
  if (node.operation == Operation::kRelu) return LayerSpec{LayerKind::kRelu};
  if (node.operation == Operation::kTanh) return LayerSpec{LayerKind::kTanh};
  if (node.operation == Operation::kReshape && node.shape.size() == 1) {
    return LayerSpec{LayerKind::kFlatten};
  }
  return std::nullopt;
}

// The layers that a weight and a bias are saved as. Empty unless they have a layer's names.
std::vector<Head> SavedAs(const Parameter& weight, const Parameter& bias) {
  if (weight.slot.constant || bias.slot.constant || !weight.aliases.empty() ||
      !bias.aliases.empty() || weight.parts.size() != bias.parts.size()) {
    return {};
  }
  std::vector<Head> layers;
  for (const auto& [name, slot] : weight.Named()) {
    if (!name.ends_with(kWeight)) return {};
    const std::string stem = name.substr(0, name.size() - kWeight.size());
    if (bias.parts[layers.size()].name != stem + ".bias") return {};
    layers.push_back({stem, static_cast<int>(slot.shape[0])});
  }
  return layers;
}

}  // namespace

std::optional<Chain> AsChain(const Architecture& architecture) {
  const Graph& graph = architecture.graph();
  if (!graph.input().uniform()) return std::nullopt;
  const bool script = architecture.script() != nullptr;
  Chain chain;
  std::vector<bool> used(graph.parameters().size());
  for (int index = script ? 2 : 1; index <= graph.last(); ++index) {
    const Node& node = graph.nodes()[index];
    if (node.inputs != std::vector{index - 1} || chain.heads.size() > 1) return std::nullopt;
    const std::optional<LayerSpec> spec = SpecOf(graph, node);
    if (!spec) return std::nullopt;
    Layer& layer = chain.layers.emplace_back(Layer{*spec, graph.shape(index - 1), node.shape});
    if (node.tensors.empty()) continue;
    chain.heads = SavedAs(graph.parameters()[node.tensors[0]], graph.parameters()[node.tensors[1]]);
    if (chain.heads.empty() || used[node.tensors[0]]) return std::nullopt;
    used[node.tensors[0]] = used[node.tensors[1]] = true;
    layer.weight = graph.slot(node, 0);
    layer.bias = graph.slot(node, 1);
    layer.name = chain.heads[0].name;
  }
  if (script) {
    const bool plain =
        std::ranges::count(graph.parameters(), Parameter::kAdded, &Parameter::role) == 0;
    return plain ? std::optional(chain) : std::nullopt;
  }
  if (chain.layers.empty() || chain.layers.back().spec.kind != LayerKind::kLinear ||
      std::ranges::count(used, false) > 0) {
    return std::nullopt;
  }
  return chain;
}

}  // namespace hogpen
