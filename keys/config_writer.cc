#include "keys/config_writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <functional>
#include <map>
#include <stdexcept>
#include <string_view>

#include "keys/algorithm_defaults.h"
#include "keys/chosen_section.h"
#include "keys/config_keys.h"
#include "keys/config_types.h"
#include "keys/same_meaning.h"
#include "keys/section_keys.h"

namespace hogpen {
namespace {

constexpr const char* kTableHead = "| Key | Default | Values | Meaning |\n|---|---|---|---|\n";

std::string DefaultOf(const Key& key) {
  std::string text = key.required ? "required" : key.write(Config{});
  for (const auto& [algorithm, path, value] : AlgorithmDefaults()) {
    if (path == key.path) text += fmt::format("; {} for {}", value, algorithm);
  }
  return std::ranges::count(kSuitedKeys, key.path) > 0 ? text + "; or suited to the run" : text;
}

// Whether the key would mean something else if its default were written out.
bool DefaultDepends(const Key& key) {
  // Of stop.steps, that the user wants no limit. Of learn.envs, that it replaces learn.total_envs.
  return key.path == "stop.steps" || key.path == "learn.envs" ||
         std::ranges::count(kSuitedKeys, key.path) > 0 ||
         std::ranges::count(AlgorithmDefaults(), key.path, &AlgorithmDefault::key) > 0;
}

bool IsGiven(const Config& config, const Key& key) {
  // Where Python found the modules is no choice that a run from another folder could make again.
  return config.origins.contains(key.path) || (key.path == "gym.path" && config.gym.path);
}

// `margin` starts each line.
std::string WriteKeys(const Config& config, const std::function<bool(const Key&)>& wanted,
                      const std::map<std::string, std::string>& instead = {},
                      const std::string& margin = "") {
  std::string yaml;
  std::string previous;
  for (const Key& key : Keys()) {
    if (!wanted(key)) continue;
    std::string indent = margin;
    size_t start = 0;
    for (size_t dot = key.path.find('.'); dot != std::string::npos;
         dot = key.path.find('.', start)) {
      if (!previous.starts_with(key.path.substr(0, dot + 1))) {
        yaml += indent + key.path.substr(start, dot - start) + ":\n";
      }
      indent += "  ";
      start = dot + 1;
    }
    const std::string value = boost::replace_all_copy(
        instead.contains(key.path) ? instead.at(key.path) : key.write(config), "\n", "\n" + margin);
    yaml += indent + key.path.substr(start) + (value.starts_with('\n') ? ":" : ": ") + value + "\n";
    previous = key.path;
  }
  return yaml;
}

template <typename Section>
std::string OptionsAsText(const char* section, const std::vector<SectionKey<Section>>& options) {
  std::string text;
  for (const SectionKey<Section>& key : options) {
    text += fmt::format("{}.{}: {}  ({})\n    {}\n", section, key.name, key.write({}), key.accepts,
                        key.help);
  }
  return text;
}

template <typename Section>
std::string OptionsAsMarkdown(const char* section,
                              const std::vector<SectionKey<Section>>& options) {
  std::string table = kTableHead;
  for (const SectionKey<Section>& key : options) {
    table += fmt::format("| `{}.{}` | {} | {} | {} |\n", section, key.name, key.write({}),
                         key.accepts, key.help);
  }
  return table;
}

}  // namespace

std::string ToYaml(const Config& config) {
  return WriteKeys(config, [&](const Key& key) { return key.applies(config); });
}

std::string GivenAsYaml(const Config& config) {
  return WriteKeys(config, [&](const Key& key) { return IsGiven(config, key); }, config.given);
}

std::string ToRunYaml(Config config) {
  config.format = Config().format;
  config.given.erase("format");
  config.origins.emplace("format", config.source);
  const auto chosen = [&](const Key& key) {
    if (!key.applies(config)) return false;
    if (!IsGiven(config, key)) return true;
    return config.given.contains(key.path) && config.given.at(key.path) != key.write(config);
  };
  std::string checksums;
  for (const Key& key : Keys()) {
    if (chosen(key)) checksums += ChecksumOf(key.path, ValueOf(config, key.path)) + "-";
  }
  return fmt::format(
      "{}# What hogpen chose for the other keys. A resumed run keeps to it, and a new run chooses "
      "anew.\n# A value that you edit here counts as given.\n{}:\n{}  {}: \"{}\"\n",
      GivenAsYaml(config), kChosen, WriteKeys(config, chosen, {}, "  "), kChecksums, checksums);
}

void RememberGiven(Config& config) {
  config.given.clear();
  for (const Key& key : Keys()) {
    // A path stays as it is resolved, so that it leads to the same file from anywhere.
    const bool path = key.path == "env" || key.path == "learn.demonstrations.source" ||
                      key.path == "weights" || key.path == "learn.code" ||
                      key.path == "eval.envs" || key.path == "gym.path" ||
                      (key.path == "model" && config.model && !config.model->file.empty());
    if (config.origins.contains(key.path) && !path) config.given[key.path] = key.write(config);
  }
}

std::string ToYaml(const Config& config, const SweepSettings& sweep) {
  std::string yaml = WriteKeys(config, [&](const Key& key) {
    return config.origins.contains(key.path) || (key.applies(config) && !DefaultDepends(key));
  });
  yaml += "sweep:\n";
  for (const SweepAxis& axis : sweep.grid) {
    yaml += "  " + axis.key + ":\n";
    for (const Setting& setting : axis.values) yaml += "    - " + setting.value + "\n";
  }
  if (!sweep.points.empty()) yaml += "  points:\n";
  for (const ListedPoint& point : sweep.points) {
    std::vector<std::string> lines;
    if (!point.name.empty()) lines.push_back("name: " + Text("").write(point.name));
    for (const Setting& each : point.settings) lines.push_back(each.key + ": " + each.value);
    if (lines.empty()) lines.emplace_back("{}");
    yaml += fmt::format("    - {}\n", fmt::join(lines, "\n      "));
  }
  for (const auto& key : SweepKeys()) yaml += "  " + key.name + ": " + key.write(sweep) + "\n";
  return yaml;
}

std::string ValueOf(const Config& config, const std::string& path) {
  const auto key = std::ranges::find(Keys(), path, &Key::path);
  if (key == Keys().end()) throw std::logic_error("there is no key " + path);
  std::string value = key->write(config);
  constexpr std::string_view kItem = "\n  - ";
  if (!value.starts_with(kItem)) return value;
  value.erase(0, kItem.size());
  for (size_t at = value.find(kItem); at != std::string::npos; at = value.find(kItem, at)) {
    value.replace(at, kItem.size(), ", ");
  }
  return "[" + value + "]";
}

std::vector<std::string> Changes(const Config& before, const Config& now) {
  std::vector<std::string> changes;
  for (const Key& key : Keys()) {
    // gym.path follows the caller's folder.
    if (!key.applies(before) || !key.applies(now) || key.path == "gym.path" || key.path == "format")
      continue;
    if (!before.origins.contains(key.path) && !now.origins.contains(key.path)) continue;
    const std::string old_value = ValueOf(before, key.path);
    const std::string new_value = ValueOf(now, key.path);
    if (SameMeaning(key.path, old_value, new_value)) continue;
    changes.push_back(fmt::format("{} from {} to {}", key.path, old_value, new_value));
  }
  return changes;
}

std::string KeysAsText() {
  std::string text;
  for (const Key& key : Keys()) {
    text += fmt::format("{}: {}  ({})\n    {}\n", key.path, DefaultOf(key), key.accepts, key.help);
  }
  return text + OptionsAsText("sweep", SweepKeys()) +
         "sweep.KEY  (a list)\n    The values to try for any key above.\n"
         "sweep.points  (a list of maps)\n    Settings to try together, each map with an optional "
         "name.\n" +
         OptionsAsText("search", SearchKeys()) +
         "search.KEY  (a list, {linear: [LOW, HIGH]} or {log: [LOW, HIGH]})\n    The choices or "
         "the range for any key of a run.\n";
}

std::string KeysAsMarkdown() {
  std::string table = kTableHead;
  for (const Key& key : Keys()) {
    table +=
        fmt::format("| `{}` | {} | {} | {} |\n", key.path, DefaultOf(key), key.accepts, key.help);
  }
  return table;
}

std::string SweepKeysAsMarkdown() { return OptionsAsMarkdown("sweep", SweepKeys()); }

std::string SearchKeysAsMarkdown() { return OptionsAsMarkdown("search", SearchKeys()); }

}  // namespace hogpen
