// The `search` section as plain values. keys/section_keys.cc gives the options their keys.
#ifndef HOGPEN_COMMON_CONFIG_SEARCH_SETTINGS_H_
#define HOGPEN_COMMON_CONFIG_SEARCH_SETTINGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/config/sweep_settings.h"

namespace hogpen {

// What may be tried for one key: its choices, or else a range.
struct SearchAxis {
  std::string key;
  std::vector<Setting> choices;
  double low = 0;
  double high = 0;
  bool log = false;
  bool whole = false;  // Whether the key takes only whole numbers.
  std::string place;
};

enum class SearchGoal : uint8_t { kReturn, kSecondsToTarget };

inline std::vector<std::string> NamesOf(SearchGoal /*tag*/) {
  return {"return", "seconds_to_target"};
}

struct SearchSettings {
  std::vector<SearchAxis> axes;
  int trials = 40;
  SearchGoal goal = SearchGoal::kReturn;
  int seeds = 3;
  int fresh_seeds = 5;
  bool prune = true;
  std::optional<int> parallel;
  std::optional<std::string> storage;
  std::optional<int> population;
  int rounds = 10;

  std::string place;  // Where the section was first given; empty if it was not.
};

}  // namespace hogpen

#endif  // HOGPEN_COMMON_CONFIG_SEARCH_SETTINGS_H_
