#include "keys/config_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <set>
#include <string_view>
#include <utility>

#include "common/config/yaml_value.h"
#include "common/error.h"
#include "common/suggestion.h"
#include "keys/chosen_section.h"
#include "keys/config_keys.h"
#include "keys/key_lookup.h"
#include "keys/section_reader.h"
#include "keys/team_keys.h"

namespace hogpen {
namespace {

constexpr size_t kMaxFileBytes = 256 << 10;

// Sets the key or the section that `value` stands under. `given` has the keys of this source.
void Apply(const YamlValue& value, ConfigFile& file, std::set<std::string>& given) {
  Config& config = file.config;
  const std::string& path = value.path();
  const std::string section = path.substr(0, path.find('.'));
  if (section == "sweep") return ApplySweep(value, file.sweep, given);
  if (section == "search") return ApplySearch(value, file.search, given);
  if (const Key* key = FindKey(path)) {
    if (!given.insert(path).second) value.Refuse(Quoted(path) + " is given twice; keep one");
    key->read(config, value);
    config.origins[path] = value.Place();
    return;
  }
  if (NamesUnder(path + ".").empty()) RefuseUnknown(value, path);
  if (value.IsNull()) return;
  if (!value.IsMap()) {
    const bool cramped = value.IsScalar() && value.Text().find(':') != std::string::npos;
    value.Expected("a map of keys",
                   cramped ? "put a space after the colon" : Suggest("", NamesUnder(path + ".")));
  }
  for (const YamlValue::Entry& entry : value.Entries()) Apply(entry.value, file, given);
}

void ListChosen(const YamlValue& value, std::vector<Setting>& settings, std::string& checksums) {
  const std::string path = value.path().substr(std::min(value.path().size(), kChosen.size() + 1));
  if (path == kChecksums) {
    checksums = value.Text();
  } else if (const Key* key = FindKey(path)) {
    settings.push_back(ReadSetting(*key, value));
  } else if (NamesUnder(path.empty() ? "" : path + ".").empty()) {
    RefuseUnknown(value, path);
  } else if (!value.IsNull()) {
    for (const YamlValue::Entry& entry : value.Entries())
      ListChosen(entry.value, settings, checksums);
  }
}

// After the rest of the file.
void ApplyChosen(const YamlValue& section, ConfigFile& file) {
  std::vector<Setting> settings;
  std::string checksums;
  ListChosen(section, settings, checksums);
  for (const Setting& setting : settings) {
    if (checksums.find(ChecksumOf(setting.key, setting.value)) != std::string::npos) {
      file.chosen.push_back(setting);
    } else if (file.config.origins.contains(setting.key) &&
               FindKey(setting.key)->write(file.config) != "auto") {
      throw UsageError(
          fmt::format("{}: {} has been edited here, but is given at {}; change it there",
                      setting.place, setting.key, file.config.origins[setting.key]));
    } else {
      ApplySetting(setting, file.config);
    }
  }
}

std::string Trimmed(const std::string& text) {
  const size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string::npos) return "";
  return text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first);
}

// Gives a key that HoldsArguments one and keeps the others, at every point of a sweep too.
void SetKeywordArgument(const Key& key, const std::string& name, const std::string& json,
                        const std::string& place, ConfigFile& file) {
  const auto joined = [&](const std::string& others) {
    return YamlValue::ParseArgument(fmt::format("{{{:?}: {}, <<: {}}}", name, json, others), place,
                                    key.path);
  };
  std::set<std::string> given;
  Apply(joined(key.write(file.config)), file, given);
  for (ListedPoint& point : file.sweep.points) {
    for (Setting& setting : point.settings) {
      if (setting.key == key.path) setting = ReadSetting(key, joined(setting.value));
    }
  }
  for (SweepAxis& axis : file.sweep.grid) {
    if (axis.key != key.path) continue;
    for (const Setting& before : std::exchange(axis.values, {})) {
      const Setting now = ReadSetting(key, joined(before.value));
      if (std::ranges::count(axis.values, now.value, &Setting::value) == 0) {
        axis.values.push_back(now);
      }
    }
  }
}

void ApplyOverride(const std::string& text, ConfigFile& file) {
  const std::string place = "override " + Quoted(text);
  const size_t equals = text.find('=');
  const std::string written = Trimmed(text.substr(0, equals));
  const std::string path = LowerCase(written);
  const std::string value = equals == std::string::npos ? "" : Trimmed(text.substr(equals + 1));
  if (path.empty() || path.ends_with('.') || value.empty()) {
    throw UsageError(place + ": expected key.path=value, such as actors.count=4");
  }
  const YamlValue parsed = YamlValue::ParseArgument(value, place, path);
  if (constexpr std::string_view kTeams = "agents.policies."; path.starts_with(kTeams)) {
    file.config.origins["agents.policies"] = place;
    return SetTeamKey(written.substr(kTeams.size()), parsed, file.config.agents.policies);
  }
  if (const size_t dot = path.rfind('.');
      dot != std::string::npos && HoldsArguments(path.substr(0, dot))) {
    // The name keeps its letter case.
    return SetKeywordArgument(*FindKey(path.substr(0, dot)), written.substr(dot + 1), parsed.Json(),
                              place, file);
  }
  std::set<std::string> given;
  Apply(parsed, file, given);
  std::erase_if(file.sweep.grid, [&](const SweepAxis& axis) { return given.contains(axis.key); });
  std::erase_if(file.search.axes, [&](const SearchAxis& axis) { return given.contains(axis.key); });
  for (ListedPoint& point : file.sweep.points) {
    std::erase_if(point.settings, [&](const Setting& each) { return given.contains(each.key); });
  }
}

}  // namespace

ConfigFile ParseConfigFile(const std::string& text, const std::string& source,
                           const std::vector<std::string>& overrides) {
  ConfigFile file{.config = {.source = source}};
  if (const YamlValue root = YamlValue::ParseFile(text, source); !root.IsNull()) {
    std::set<std::string> given;
    const std::vector<YamlValue::Entry> entries = root.Entries();
    for (const YamlValue::Entry& entry : entries) {
      if (entry.key != kChosen) Apply(entry.value, file, given);
    }
    for (const YamlValue::Entry& entry : entries) {
      if (entry.key == kChosen) ApplyChosen(entry.value, file);
    }
  }
  for (const std::string& change : overrides) ApplyOverride(change, file);
  RefuseKeysSweptTwice(file.sweep);
  const Config& config = file.config;
  for (const Key& key : Keys()) {
    if (key.required && key.applies(config) && !config.origins.contains(key.path)) {
      config.Refuse(key.path,
                    fmt::format("the key \"{}\" is missing; it takes {}", key.path, key.accepts));
    }
  }
  return file;
}

Config ParseConfig(const std::string& text, const std::string& source,
                   const std::vector<std::string>& overrides) {
  return ParseConfigFile(text, source, overrides).config;
}

ConfigFile ReadConfigFile(const std::filesystem::path& file,
                          const std::vector<std::string>& overrides) {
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
  return ParseConfigFile(text, file.string(), overrides);
}

Config ReadConfig(const std::filesystem::path& file, const std::vector<std::string>& overrides) {
  return ReadConfigFile(file, overrides).config;
}

void ApplySetting(const Setting& setting, Config& config) {
  const YamlValue value = YamlValue::ParseArgument(setting.value, setting.place, setting.key);
  const Key* key = FindKey(setting.key);
  if (key == nullptr) RefuseUnknown(value, setting.key);
  key->read(config, value);
  config.origins[setting.key] = setting.place;
  config.given.erase(setting.key);
}

}  // namespace hogpen
