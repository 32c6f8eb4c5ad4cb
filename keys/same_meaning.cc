#include "keys/same_meaning.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <filesystem>
#include <regex>

#include "common/config/pickled_env.h"
#include "common/config/yaml_value.h"
#include "keys/key_lookup.h"

namespace hogpen {

namespace {

// What stands for a value of one of Python's types: see envs/gym/worker/arguments.py.
YAML::Node Content(const YAML::Node& node) {
  for (const char* type : {"!tuple", "!path", "!numpy", "!python"}) {
    if (node.IsMap() && node[type].IsDefined()) return node[type];
  }
  return node;
}

// The order of a map's keys says nothing, and neither do the digits of a fraction.
bool SameTree(const YAML::Node& first, const YAML::Node& second) {
  const YAML::Node a = Content(first);
  const YAML::Node b = Content(second);
  if (a.Type() != b.Type() || a.size() != b.size()) return false;
  if (a.IsScalar()) {
    double x = 0;
    double y = 0;
    const bool fractions = a.Tag() != "!" && a.Scalar().find('.') != std::string::npos &&
                           b.Scalar().find('.') != std::string::npos &&
                           YAML::convert<double>::decode(a, x) &&
                           YAML::convert<double>::decode(b, y);
    return a.Tag() == b.Tag() && (a.Scalar() == b.Scalar() || (fractions && x == y));
  }
  if (a.IsSequence()) return std::equal(a.begin(), a.end(), b.begin(), SameTree);
  return std::all_of(a.begin(), a.end(), [&](const auto& entry) {
    const YAML::Node other = b[entry.first.Scalar()];
    return other.IsDefined() && SameTree(entry.second, other);
  });
}

// A wrapper with no arguments is its name.
YAML::Node Wrappers(const std::string& json) {
  YAML::Node wrappers(YAML::NodeType::Sequence);
  for (const YAML::Node& item : YAML::Load(json)) {
    const bool bare = item.IsMap() && item.begin()->second.size() == 0;
    wrappers.push_back(bare ? item.begin()->first : item);
  }
  return wrappers;
}

bool SameEnvironment(const std::string& a, const std::string& b) {
  if (PickleOf(a) && PickleOf(b)) return PickleOf(a)->filename() == PickleOf(b)->filename();
  if (NamesHeaderCopy(a) || NamesHeaderCopy(b)) {
    // A run that kept no copy cannot tell whether its header has been edited.
    return AreVersionsOfOne(a, b) && (a == b || NamesHeaderCopy(a) != NamesHeaderCopy(b));
  }
  const size_t colon = a.find(':');
  const std::string kind = LowerCase(a.substr(0, colon));
  if (colon != b.find(':') || kind != LowerCase(b.substr(0, colon))) return false;
  if (colon == std::string::npos) return true;
  const std::string first = a.substr(colon + 1);
  const std::string second = b.substr(colon + 1);
  if (first == second) return true;
  std::error_code missing;
  if (kind == "plugin" || kind == "source")
    return std::filesystem::equivalent(first, second, missing);
  // Gymnasium takes an ID without a version for the latest.
  const std::regex version("-v[0-9]+$");
  return std::regex_replace(first, version, "") == second ||
         std::regex_replace(second, version, "") == first;
}

}  // namespace

bool SameMeaning(const std::string& key, const std::string& a, const std::string& b) {
  if (a == b) return true;
  if (key == "env") return SameEnvironment(YAML::Load(a).Scalar(), YAML::Load(b).Scalar());
  if (key == "learn.demonstrations.source" && PickledTeacher(YAML::Load(a).Scalar()))
    return SameEnvironment("gym:" + YAML::Load(a).Scalar(), "gym:" + YAML::Load(b).Scalar());
  if (HoldsArguments(key)) return SameTree(YAML::Load(a), YAML::Load(b));
  return key == "gym.wrappers" && SameTree(Wrappers(a), Wrappers(b));
}

}  // namespace hogpen
