#include "keys/config_schema.h"

#include <nlohmann/json.hpp>
#include <vector>

#include "keys/config_keys.h"
#include "keys/section_keys.h"

namespace hogpen {
namespace {

using Json = nlohmann::ordered_json;

Json Reference(const std::string& name) { return {{"$ref", "#/definitions/" + name}}; }

Json Section() {
  return {{"type", {"object", "null"}},
          {"additionalProperties", false},
          {"properties", {{"<<", true}}}};
}

Json Described(const std::string& schema, const std::string& help, const std::string& fallback) {
  Json described = {{"description", help + (fallback.empty() ? "" : " Default: " + fallback)}};
  described.update(Json::parse(schema));
  return described;
}

// A key may be nested, or have dots, or both. So every section above it names it.
void Add(Json& definitions, const std::string& root, const std::string& path, const Json& schema) {
  std::vector<size_t> starts = {0};
  for (size_t i = 0; i < path.size(); ++i) {
    if (path[i] == '.') starts.push_back(i + 1);
  }
  const auto section_at = [&](size_t start) {
    return start == 0 ? root : root + "." + path.substr(0, start - 1);
  };
  for (size_t i = 0; i < starts.size(); ++i) {
    Json& section = definitions[section_at(starts[i])];
    if (section.is_null()) section = Section();
    for (size_t j = i + 1; j < starts.size(); ++j) {
      section["properties"][path.substr(starts[i], starts[j] - 1 - starts[i])] =
          Reference(section_at(starts[j]));
    }
    section["properties"][path.substr(starts[i])] = schema;
  }
}

}  // namespace

std::string KeysAsJsonSchema() {
  Json definitions;
  for (const Key& key : Keys()) {
    definitions[key.path] =
        Described(key.schema, key.help, key.required ? "" : key.write(Config{}));
  }
  for (const Key& key : Keys()) {
    const Json value = Reference(key.path);
    Add(definitions, "run", key.path, value);
    Add(definitions, "point", key.path, value);
    Add(definitions, "run", "sweep." + key.path, {{"type", "array"}, {"items", value}});
    Add(definitions, "run", "search." + key.path,
        {{"anyOf", {{{"type", "array"}, {"items", value}}, Reference("range")}}});
  }
  const Json bounds = {{"type", "array"},
                       {"items", {{"type", {"number", "string"}}}},
                       {"minItems", 2},
                       {"maxItems", 2}};
  definitions["range"] = {{"type", "object"},
                          {"additionalProperties", false},
                          {"minProperties", 1},
                          {"maxProperties", 1},
                          {"properties", {{"linear", bounds}, {"log", bounds}}}};
  for (const auto& key : SearchKeys()) {
    Add(definitions, "run", "search." + key.name, Described(key.schema, key.help, key.write({})));
  }
  for (const auto& key : SweepKeys()) {
    Add(definitions, "run", "sweep." + key.name, Described(key.schema, key.help, key.write({})));
  }
  Add(definitions, "run", "chosen",
      {{"description", "In a run's config.yaml: what hogpen chose."}, {"type", "object"}});
  Add(definitions, "point", "name", {{"type", {"string", "number"}}});
  Add(definitions, "run", "sweep.points", {{"type", "array"}, {"items", Reference("point")}});

  const Json schema = {{"$schema", "http://json-schema.org/draft-07/schema#"},
                       {"title", "hogpen"},
                       {"allOf", Json::array({Reference("run")})},
                       {"definitions", definitions}};
  return schema.dump(1) + "\n";
}

}  // namespace hogpen
