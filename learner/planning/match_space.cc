#include "learner/planning/match_space.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/error.h"
#include "envs/trained_interface.h"

namespace hogpen {
namespace {

using Json = nlohmann::json;

// Of a long list, the first entry that differs.
std::string Difference(const char* name, const Json& saved, const Json& own) {
  constexpr size_t kShown = 12;
  if (saved.is_array() && own.is_array() && saved.size() == own.size() && own.size() > kShown) {
    const auto [one, other] = std::mismatch(saved.begin(), saved.end(), own.begin());
    return fmt::format("{} {} at index {}, but the environment's has {}", name, one->dump(),
                       one - saved.begin(), other->dump());
  }
  return fmt::format("{} {}, but the environment's has {}", name, saved.dump(), own.dump());
}

class Matcher {
 public:
  Matcher(const Config& config, const std::string& what) : config_(config), what_(what) {}

  void Match(const Json& saved, Json& own, const std::string& path) const {
    const auto require = [&](const char* field, const char* name, bool any_order = false) {
      const Json before = saved.value(field, Json());
      const Json now = own.value(field, Json());
      if (any_order ? std::is_permutation(before.begin(), before.end(), now.begin(), now.end())
                    : before == now)
        return;
      throw UsageError(fmt::format("was trained on an {}{} with {}", what_,
                                   path.empty() ? "" : " at " + Json(path).dump(),
                                   Difference(name, before, now)));
    };
    require("kind", "the kind");
    require("keys", "the keys", /*any_order=*/true);
    for (const char* field : {"shape", "sizes", "starts"}) require(field, field);
    require("low", "the lower bounds");
    require("high", "the upper bounds");
    require("padded", "the agents' sizes");
    if (HasIdentity(saved)) require("agents", "the agents");
    // How the model reads it is the weights' own, unless a key says otherwise.
    for (const char* field : {"image", "raw", "shown", "scaled"}) Take(saved, own, field);
    // It means nothing there, but a saved replay is known by the text of its spaces.
    if (what_ == "action") Take(saved, own, "bytes");
    if (!config_.origins.contains("gym.scale")) Take(saved, own, "scale");
    if (!config_.origins.contains("gym.channels_last")) Take(saved, own, "channels_last");
    if (own.contains("parts")) MatchParts(saved, own, path.empty() ? "" : path + ".");
  }

 private:
  static void Take(const Json& saved, Json& own, const char* field) {
    own.erase(field);
    if (saved.contains(field)) own[field] = saved[field];
  }

  void MatchParts(const Json& saved, Json& own, const std::string& prefix) const {
    const Json parts = own["parts"];
    if (saved.at("parts").size() != parts.size()) {
      throw UsageError(fmt::format("was trained on an {} with a Tuple of {} parts, not {}", what_,
                                   saved["parts"].size(), parts.size()));
    }
    const Json keys = own.value("keys", Json());
    for (size_t i = 0; i < parts.size(); ++i) {
      const Json key = keys.is_null() ? Json(i) : saved["keys"][i];
      if (!keys.is_null()) {
        own["keys"][i] = key;
        own["parts"][i] = parts[std::find(keys.begin(), keys.end(), key) - keys.begin()];
      }
      Match(saved["parts"][i], own["parts"][i],
            prefix + (key.is_string() ? key.get<std::string>() : key.dump()));
    }
  }

  const Config& config_;
  const std::string& what_;
};

}  // namespace

Json MatchSpace(const Json& saved, Json own, const Config& config, const std::string& what) {
  try {
    Matcher(config, what).Match(saved, own, "");
  } catch (const Json::exception&) {
    throw UsageError("has a damaged description of its " + what);
  }
  return own;
}

}  // namespace hogpen
