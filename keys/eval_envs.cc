#include "keys/eval_envs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <string>

#include "keys/key_lookup.h"
#include "keys/section_reader.h"

namespace hogpen {
namespace {

void ReadEnvironmentKey(const std::string& path, const YamlValue& value, EvalEnvironment& into) {
  constexpr std::array kKeys = {"env", "gym.kwargs", "gym.wrappers", "header.options",
                                "plugin.options"};
  if (std::ranges::count(kKeys, path) > 0) {
    into.settings[path] = ReadSetting(*FindKey(path), value).value;
    return;
  }
  const std::string section = path.empty() ? "" : path + ".";
  const auto within = [&](const std::string& key) { return key.starts_with(section); };
  if (!value.IsMap() || std::ranges::none_of(kKeys, within))
    value.Refuse(
        fmt::format("an environment of eval.envs has only the keys {}", fmt::join(kKeys, ", ")));
  for (const auto& [key, inner] : value.Entries()) ReadEnvironmentKey(section + key, inner, into);
}

std::vector<EvalEnvironment> ReadEnvironments(const YamlValue& map) {
  std::vector<EvalEnvironment> all;
  if (map.IsNull()) return all;
  if (!map.IsMap())
    map.Expected("a map of names to environments, such as {hard: {gym.kwargs: {level: 9}}}");
  for (const auto& [name, value] : map.Entries(/*keep_case=*/true)) {
    all.push_back({name});
    if (!value.IsNull()) ReadEnvironmentKey(value.IsScalar() ? "env" : "", value, all.back());
  }
  return all;
}

std::string WriteEnvironments(const std::vector<EvalEnvironment>& all) {
  std::vector<std::string> entries;
  entries.reserve(all.size());
  for (const auto& [name, settings] : all)
    entries.push_back(fmt::format("{:?}: {{{}}}", name, fmt::join(InlineSettings(settings), ", ")));
  return fmt::format("{{{}}}", fmt::join(entries, ", "));
}

}  // namespace

ValueType<std::vector<EvalEnvironment>> EvalEnvironments() {
  return {
      "a map of names to environments", ReadEnvironments, WriteEnvironments,
      R"({"type": ["object", "null"], "additionalProperties": {"type": ["object", "string", "null"]}})"};
}

}  // namespace hogpen
