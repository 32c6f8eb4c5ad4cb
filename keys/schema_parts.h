// The pieces from which kinds of value build their JSON Schema.
#ifndef HOGPEN_KEYS_SCHEMA_PARTS_H_
#define HOGPEN_KEYS_SCHEMA_PARTS_H_

#include <nlohmann/json.hpp>
#include <string>
#include <type_traits>
#include <vector>

#include "common/config/config_names.h"

namespace hogpen {

using Json = nlohmann::ordered_json;

inline Json Typed(const Names& types, const Json& more = Json::object()) {
  Json schema = {{"type", types.size() == 1 ? Json(types.front()) : Json(types)}};
  schema.update(more);
  return schema;
}

// Editors take some numbers, such as 1_000, for text. `with_unit` is a pattern for more of them.
template <typename T>
Json NumberSchema(T low, T high, const std::string& with_unit = "") {
  std::string pattern = "^[-+]?[0-9._]+([eE][-+]?[0-9]+)?$";
  if (!with_unit.empty()) pattern += "|^" + with_unit + "$";
  return Typed({std::is_integral_v<T> ? "integer" : "number", "string"},
               {{"minimum", low}, {"maximum", high}, {"pattern", pattern}});
}

inline Json MapSchema(const Json& properties, const char* rule, const Json& setting) {
  return Typed({"object"},
               {{"additionalProperties", false}, {"properties", properties}, {rule, setting}});
}

inline Json AnyOf(const std::vector<Json>& schemas) { return {{"anyOf", schemas}}; }

}  // namespace hogpen

#endif  // HOGPEN_KEYS_SCHEMA_PARTS_H_
