#include "models/files/graph_json.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "common/error.h"
#include "common/suggestion.h"
#include "models/interface/described_input.h"

namespace hogpen {
namespace {

using Json = nlohmann::json;

Json ToJson(const Parameter& parameter) {
  Json json = {{"shape", parameter.slot.shape}, {"names", Json::array()}};
  for (const Parameter::Part& part : parameter.parts) {
    json["names"].push_back(part.name);
    if (parameter.parts.size() > 1) json["rows"].push_back(part.rows);
  }
  if (!parameter.aliases.empty()) json["aliases"] = parameter.aliases;
  if (parameter.slot.constant) json["frozen"] = true;
  for (const float value : parameter.values) json["bits"].push_back(std::bit_cast<int32_t>(value));
  return json;
}

Json ToJson(const Node& node) {
  Json json = {{"op", OperationName(node.operation)}};
  if (!node.inputs.empty()) json["inputs"] = node.inputs;
  if (!node.tensors.empty()) json["tensors"] = node.tensors;
  if (!node.program.empty()) json["program"] = Json::parse(node.program);
  for (const auto& [name, setting] : node.settings) {
    const double* const number = std::get_if<double>(&setting);
    if (number == nullptr) {
      json[name] = std::get<Shape>(setting);
    } else if (*number == std::floor(*number) && std::abs(*number) < 1e15) {
      json[name] = static_cast<int64_t>(*number);
    } else {
      json[name] = *number;
    }
  }
  return json;
}

Node ToNode(const Json& json, Operation operation, const std::vector<int>& places) {
  Node node{.operation = operation};
  for (const auto& [name, value] : json.items()) {
    if (name == "inputs") {
      for (const int64_t input : ReadJsonShape(value, 0)) {
        RequireFit(input < std::ssize(places));
        node.inputs.push_back(places[input]);
      }
    } else if (name == "tensors") {
      for (const int64_t tensor : ReadJsonShape(value, 0))
        node.tensors.push_back(static_cast<int>(tensor));
    } else if (name == "program") {
      RequireFit(operation == Operation::kCell || value.at("obstacle").is_string());
      node.program = value.dump();
    } else if (value.is_array()) {
      node.settings[name] = ReadJsonShape(value, 0);
    } else if (name != "op") {
      node.settings[name] = value.get<double>();
    }
  }
  return node;
}

Operation OperationOf(const Json& node) {
  const auto name = node.at("op").get<std::string>();
  const auto* const found = std::ranges::find(kOperationNames, name);
  if (found == kOperationNames.end()) {
    throw UsageError("it has an operation " + Quoted(name) + ", which needs a newer hogpen");
  }
  return static_cast<Operation>(found - kOperationNames.begin());
}

int AddNode(Graph& graph, const Json& json, const std::vector<int>& places) {
  const Operation operation = OperationOf(json);
  if (operation == Operation::kInput) {
    const Shape shape = ReadJsonShape(json.at("shape"));
    return json.contains("key") ? InputOfKey(graph, json.at("key"), shape)
                                : WholeInput(graph, shape);
  }
  try {
    return graph.Add(ToNode(json, operation, places));
  } catch (const UsageError& error) {
    throw UsageError(fmt::format("its node {} ({}) is damaged: {}; export the module again",
                                 places.size(), OperationName(operation), error.what()));
  }
}

void AddNodes(Graph& graph, const Json& json) {
  std::vector<int> places;
  for (const Json& node : json.at("nodes")) places.push_back(AddNode(graph, node, places));
  if (places.empty() || places.back() != graph.last()) throw UsageError(kDamagedDescription);
}

}  // namespace

Parameter ReadParameter(const Json& json) {
  Parameter parameter{.slot = {.shape = ReadJsonShape(json.at("shape"), 0),
                               .constant = json.value("frozen", false)},
                      .aliases = json.value("aliases", std::vector<std::string>())};
  const Json& names = json.at("names");
  for (size_t i = 0; i < names.size(); ++i) {
    parameter.parts.push_back(
        {names.at(i), names.size() > 1 ? ReadJsonSize(json.at("rows").at(i)) : 0});
  }
  if (!names.empty()) return parameter;
  for (const Json& bits : json.value("bits", Json::array())) {
    parameter.values.push_back(std::bit_cast<float>(bits.get<int32_t>()));
  }
  return parameter;
}

Node ReadNode(const Json& json, const std::vector<int>& places) {
  return ToNode(json, OperationOf(json), places);
}

void ReadNodes(const std::string& text, Graph& graph) { AddNodes(graph, Json::parse(text)); }

Json GraphToJson(const Graph& graph) {
  Json json = {{"tensors", Json::array()}};
  for (const Parameter& parameter : graph.parameters())
    json["tensors"].push_back(ToJson(parameter));
  for (const Node& node : graph.nodes()) json["nodes"].push_back(ToJson(node));
  return json;
}

DescribedModel ReadGraph(const Json& json, const InputSpec& input) {
  // A run's weights always have their heads.
  DescribedModel model{.graph = Graph(input),
                       .ends_in_linear = json.value("ends_in_linear", true),
                       .value_network = json.value("value_network", false)};
  Graph& graph = model.graph;
  for (const Json& tensor : json.at("tensors")) graph.Place(ReadParameter(tensor));
  AddNodes(graph, json);
  const Shape outputs = ReadJsonShape(json.at(json.contains("returns") ? "returns" : "outputs"));
  if (graph.shape(graph.last()) != Shape{std::reduce(outputs.begin(), outputs.end())}) {
    throw UsageError(kDamagedDescription);
  }
  model.outputs.assign(outputs.begin(), outputs.end());
  return model;
}

}  // namespace hogpen
