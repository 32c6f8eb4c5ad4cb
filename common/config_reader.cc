#include "common/config_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "common/config_keys.h"
#include "common/error.h"
#include "common/suggestion.h"
#include "common/yaml_value.h"

namespace hogpen {
namespace {

constexpr size_t kMaxFileBytes = 256 << 10;

const Key* FindKey(const std::string& path) {
  const auto key = std::ranges::find(Keys(), path, &Key::path);
  return key == Keys().end() ? nullptr : &*key;
}

// The names directly under `prefix`, which is empty or ends in a dot.
std::vector<std::string> NamesUnder(const std::string& prefix) {
  std::vector<std::string> names;
  for (const Key& key : Keys()) {
    if (!key.path.starts_with(prefix)) continue;
    const std::string rest = key.path.substr(prefix.size());
    const std::string name = rest.substr(0, rest.find('.'));
    if (names.empty() || names.back() != name) names.push_back(name);
  }
  return names;
}

[[noreturn]] void RefuseUnknown(const YamlValue& value, const std::string& path) {
  // The first part of the path that is not a section is the one that is wrong.
  size_t start = 0;
  size_t dot = path.find('.');
  while (dot != std::string::npos && !NamesUnder(path.substr(0, dot + 1)).empty()) {
    start = dot + 1;
    dot = path.find('.', start);
  }
  const std::string prefix = path.substr(0, start);
  const std::string name = path.substr(start, dot - start);
  const std::vector<std::string> siblings = NamesUnder(prefix);
  std::string advice = Suggest(name, siblings);
  if (FindKey(prefix + name) != nullptr) {
    advice = fmt::format("{}{} takes a value and has no keys under it", prefix, name);
  } else if (name.find(':') != std::string::npos) {
    advice = "put a space after the colon";
  } else {
    // It may be the right name in the wrong section.
    std::vector<std::string> elsewhere;
    for (const Key& key : Keys()) {
      if (("." + key.path).ends_with("." + name)) elsewhere.push_back(key.path);
    }
    if (!elsewhere.empty()) {
      advice = Suggest(elsewhere.size() == 1 ? elsewhere.front() : "", elsewhere);
    }
  }
  value.Refuse(fmt::format("unknown key {}; {}", Quoted(path), advice));
}

// A run takes no values from `sweep`, but a mistake there is still a mistake in the file.
void CheckSweep(const YamlValue& sweep) {
  for (const auto& [path, values] : sweep.Entries()) {
    const Key* key = FindKey(path);
    if (key == nullptr) RefuseUnknown(values, path);
    Config scratch;
    for (const YamlValue& value : values.Items()) key->read(scratch, value);
  }
}

// Sets the key or the section that `value` stands under. `given` has the keys of this source.
void Apply(const YamlValue& value, Config& config, std::set<std::string>& given) {
  const std::string& path = value.path();
  if (const Key* key = FindKey(path)) {
    if (!given.insert(path).second) value.Refuse(Quoted(path) + " is given twice; keep one");
    key->read(config, value);
    config.origins[path] = value.Place();
    return;
  }
  if (path != "sweep" && NamesUnder(path + ".").empty()) RefuseUnknown(value, path);
  if (value.IsNull()) return;
  if (path == "sweep") return CheckSweep(value);
  if (!value.IsMap()) value.Expected("a map of keys", Suggest("", NamesUnder(path + ".")));
  for (const YamlValue::Entry& entry : value.Entries()) Apply(entry.value, config, given);
}

void ApplyOverride(const std::string& text, Config& config) {
  const std::string place = "override " + Quoted(text);
  const size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0 || equals + 1 == text.size()) {
    throw UsageError(place + ": expected key.path=value, such as actors.count=4");
  }
  std::set<std::string> given;
  Apply(YamlValue::ParseArgument(text.substr(equals + 1), place, LowerCase(text.substr(0, equals))),
        config, given);
}

}  // namespace

Config ParseConfig(const std::string& text, const std::string& source,
                   const std::vector<std::string>& overrides) {
  Config config{.source = source};
  if (const YamlValue root = YamlValue::ParseFile(text, source); !root.IsNull()) {
    std::set<std::string> given;
    for (const YamlValue::Entry& entry : root.Entries()) Apply(entry.value, config, given);
  }
  for (const std::string& change : overrides) ApplyOverride(change, config);
  for (const Key& key : Keys()) {
    if (key.required && key.applies(config) && !config.origins.contains(key.path)) {
      config.Refuse(key.path,
                    fmt::format("the key \"{}\" is missing; it takes {}", key.path, key.accepts));
    }
  }
  return config;
}

Config ReadConfig(const std::filesystem::path& file, const std::vector<std::string>& overrides) {
  std::ifstream stream(file, std::ios::binary);
  std::string text(kMaxFileBytes + 1, '\0');
  if (stream) stream.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!stream.is_open() || stream.bad()) {
    throw UsageError(WithErrno("cannot read the configuration " + Quoted(file.string())));
  }
  text.resize(stream.gcount());
  if (text.size() > kMaxFileBytes) {
    throw UsageError(fmt::format("{}: a configuration may have {} KiB at most", file.string(),
                                 kMaxFileBytes >> 10));
  }
  return ParseConfig(text, file.string(), overrides);
}

}  // namespace hogpen
