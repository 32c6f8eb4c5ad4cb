#include "models/graph/description.h"

#include <nlohmann/json.hpp>

#include "common/config/config_names.h"
#include "common/error.h"
#include "common/suggestion.h"
#include "models/files/chain_json.h"
#include "models/files/graph_json.h"
#include "models/graph/script.h"
#include "models/interface/described_input.h"
#include "models/shared/copy_names.h"

namespace hogpen {
namespace {

using Json = nlohmann::json;

constexpr const char* kKey = "hogpen_model";
constexpr int kChainFormat = 1;
constexpr int kGraphFormat = 2;

// Copying JSON, or writing it, takes a call for each level.
Json Parse(const std::string& text) {
  const auto limit = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > 64) throw UsageError(kDamagedDescription);
    return true;
  };
  return Json::parse(text, limit, /*allow_exceptions=*/false);
}

DescribedModel FromJson(const Json& json, const InputSpec& input) {
  const Json& format = json.at("format");
  if (format != kChainFormat && format != kGraphFormat) {
    throw UsageError("its format needs a newer hogpen");
  }
  if (json.contains("script")) {
    throw UsageError("it holds only the weights of the TorchScript module " +
                     Quoted(json.at("script").get<std::string>()) +
                     "; give that as the model's file, and this as weights");
  }
  return format == kChainFormat ? ReadChain(json, input) : ReadGraph(json, input);
}

}  // namespace

void DescribeModel(const Architecture& architecture, TensorFile& file) {
  Json json = GraphToJson(architecture.graph());
  const InputSpec& input = architecture.input();
  json["format"] = kGraphFormat;
  json["input"] = {{"shape", input.shape}, {"type", NameOf(input.type)}, {"scale", input.scale}};
  if (const Script* script = architecture.script()) json["script"] = ScriptName(script->archive);
  for (const Head& head : architecture.heads()) json["outputs"].push_back(head.outputs);
  if (architecture.value_network()) json["value_network"] = true;
  if (!architecture.interface().empty()) json.update(Json::parse(architecture.interface()));
  file.metadata[kKey] = json.dump();
}

DescribedModel ReadDescription(const TensorFile& file, const InputSpec& input) {
  const auto text = file.metadata.find(kKey);
  if (text == file.metadata.end()) {
    throw UsageError(
        "it holds weights but no model; write the module with hogpen.export, or give this file as "
        "weights");
  }
  try {
    return FromJson(Parse(text->second), input);
  } catch (const Json::exception&) {
    throw UsageError(kDamagedDescription);
  }
}

std::optional<std::string> DescriptionOfRun(const TensorFile& file) {
  const auto text = file.metadata.find(kKey);
  if (text == file.metadata.end()) return std::nullopt;
  Json json = Parse(text->second);
  if (!json.is_object() || !json.contains("outputs")) return std::nullopt;
  for (const char* graph : {"nodes", "tensors"}) json.erase(graph);
  return json.dump();
}

std::string ObstacleOf(const Node& aten) { return Json::parse(aten.program).at("obstacle"); }

}  // namespace hogpen
