#include "keys/choices.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "algorithms/registry.h"
#include "keys/algorithm_defaults.h"
#include "keys/config_writer.h"
#include "keys/key_lookup.h"

namespace hogpen {
namespace {

// These follow from the machine or from other keys, and the weights do not depend on them.
bool IsChosenAnew(const std::string& key, const Config& launched) {
  // Elsewhere it follows the layout.
  if (key == "learn.overlap") return launched.learn.update != UpdateMode::kSync;
  constexpr auto kStarts = std::to_array<std::string_view>(
      {"device", "engine", "precision", "actors.", "server.", "gpu.", "stop.", "gym.path",
       "learn.env_device", "learn.sequence", "learn.masks", "learn.replay.size"});
  return std::ranges::any_of(kStarts, [&](auto start) { return key.starts_with(start); });
}

// Format 1 has every value, and does not say which were given. These are those that may not have
// been, and what its runs did without the keys that came later.
std::vector<Setting> ChoicesOfFirstFormat(const Config& stored) {
  std::vector<Setting> choices;
  for (const Key& key : Keys()) {
    const bool open = key.write(Config{}) == "auto" || key.path == "learn.algorithm" ||
                      std::ranges::count(kSuitedKeys, key.path) > 0 ||
                      std::ranges::count(AlgorithmDefaults(), key.path, &AlgorithmDefault::key) > 0;
    if (stored.origins.contains(key.path) && open) {
      choices.push_back({key.path, ValueOf(stored, key.path), stored.origins.at(key.path)});
    } else if (key.path == "learn.normalize.observations" ||
               key.path == "learn.normalize.rewards") {
      choices.push_back({key.path, "false", stored.source});
    }
  }
  return choices;
}

std::vector<Setting> ChoicesOf(const ConfigFile& stored) {
  // What runs did before there were these keys.
  const std::vector<Setting> before = {{"learn.bins", "1"},
                                       {"learn.unit_norm", "false"},
                                       {"learn.policy_delay", "1"},
                                       {"learn.munchausen", "0"}};
  std::vector<Setting> choices =
      stored.config.format == 1 ? ChoicesOfFirstFormat(stored.config) : stored.chosen;
  for (const auto& [key, value, place] : before) {
    if (FindKey(key)->applies(stored.config) && !stored.config.origins.contains(key) &&
        std::ranges::count(choices, key, &Setting::key) == 0)
      choices.push_back({key, value, stored.config.source});
  }
  return choices;
}

}  // namespace

Config AsLaunched(const ConfigFile& stored) {
  Config config = stored.config;
  for (const Setting& setting : ChoicesOf(stored)) ApplySetting(setting, config);
  return config;
}

void KeepChoices(const ConfigFile& stored, Keep which, Config& config) {
  const auto open = [&](const std::string& key) {
    return !config.origins.contains(key) || ValueOf(config, key) == "auto";
  };
  const Config launched = AsLaunched(stored);
  if (!open("learn.algorithm") && config.learn.algorithm != launched.learn.algorithm) return;
  for (const auto& [key, value, place] : ChoicesOf(stored)) {
    const bool replaced = (key == "learn.total_envs" && config.origins.contains("learn.envs")) ||
                          (key == "eval.growth" && config.origins.contains("eval.every"));
    if (!open(key) || replaced || (which == Keep::kLearning && IsChosenAnew(key, launched)) ||
        (which == Keep::kAll && config.Overridden(key)))
      continue;
    FindKey(key)->read(config, YamlValue::ParseArgument(value, place, key));
    config.kept.insert(key);
  }
  // The value head has learned in those units, whether or not the key was given.
  if (launched.learn.squash_values == true && config.learn.squash_values != false) {
    config.learn.squash_values = true;
    config.kept.insert("learn.squash_values");
  }
}

std::vector<Setting> SuitedSettings(const Config& resolved, const Config& given) {
  if (resolved.task != TaskKind::kLearn || AlgorithmOf(resolved.learn).suit == nullptr ||
      resolved.learn.update != UpdateMode::kSync)
    return {};
  Config usual = given;
  ApplyAlgorithmDefaults(usual);
  usual.learn.overlap = false;
  std::vector<Setting> settings;
  for (const std::string_view suited : kSuitedKeys) {
    const std::string key(suited);
    if (given.Settled(key) || !FindKey(key)->applies(resolved) ||
        (key == "learn.total_envs" && given.Settled("learn.envs")))
      continue;
    // With the epochs given, no other key is suited anew.
    const std::string value = ValueOf(resolved, key);
    if (key == "learn.epochs" || value != ValueOf(usual, key))
      settings.push_back({key, value, given.source});
  }
  return settings;
}

bool SameValues(const std::vector<Setting>& some, const std::vector<Setting>& others) {
  return std::ranges::equal(some, others, [](const Setting& one, const Setting& other) {
    return one.key == other.key && one.value == other.value;
  });
}

void AdoptKept(Config& config) {
  for (const std::string& key : config.kept) config.origins.emplace(key, config.source);
}

}  // namespace hogpen
