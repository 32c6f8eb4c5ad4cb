#include "models/files/chain_json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/config/config_names.h"
#include "common/error.h"
#include "common/suggestion.h"
#include "models/graph/layers.h"
#include "models/interface/described_input.h"

namespace hogpen {
namespace {

using Json = nlohmann::json;

LayerSpec ToLayer(const Json& json) {
  const auto kind = json.at("kind").get<std::string>();
  const Names kinds = NamesOf(LayerKind{});
  const int64_t index = std::ranges::find(kinds, kind) - kinds.begin();
  if (index > static_cast<int64_t>(LayerKind::kFlatten)) {
    throw UsageError("it has a layer " + Quoted(kind) + ", which needs a newer hogpen");
  }
  LayerSpec spec{.kind = static_cast<LayerKind>(index)};
  if (spec.kind == LayerKind::kConv || spec.kind == LayerKind::kLinear) {
    spec.outputs = ReadJsonSize(json.at("outputs"));
  }
  if (spec.kind == LayerKind::kConv) {
    spec.kernel = ReadJsonSize(json.at("kernel"));
    spec.stride = ReadJsonSize(json.at("stride"));
    spec.padding = ReadJsonSize(json.at("padding"), 0);
    RequireFit(spec.kernel <= 1 << 12);
  }
  return spec;
}

}  // namespace

DescribedModel ReadChain(const Json& json, const InputSpec& input) {
  DescribedModel model{.graph = Graph(input)};
  Graph& graph = model.graph;
  std::vector<LayerSpec> body;
  LayerNames names;
  for (const Json& layer : json.at("layers")) {
    body.push_back(ToLayer(layer));
    names.given.push_back(layer.value("name", ""));
  }
  const Shape shape = ReadJsonShape(json.at("input").at("shape"));
  RequireFit(shape.size() == 1 || shape.size() == 3);
  const int features = graph.Flatten(AppendLayers(graph, WholeInput(graph, shape), body, names));
  std::vector<Head> heads;
  for (const Json& head : json.at("heads")) {
    heads.push_back({head.at("name"), ReadJsonSize(head.at("outputs"))});
    model.outputs.push_back(heads.back().outputs);
  }
  model.ends_in_linear = !heads.empty();
  if (heads.empty()) {
    model.outputs = {static_cast<int>(graph.shape(features)[0])};
  } else {
    AppendHeads(graph, features, heads, Parameter::kBody);
  }
  return model;
}

}  // namespace hogpen
