// The `sweep` section as plain values. keys/section_keys.cc gives the options their keys.
#ifndef HOGPEN_COMMON_CONFIG_SWEEP_SETTINGS_H_
#define HOGPEN_COMMON_CONFIG_SWEEP_SETTINGS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace hogpen {

// One value for one of a run's keys, already checked.
struct Setting {
  std::string key;
  std::string value;  // As one line of YAML.
  std::string place;  // For messages: "run.yaml:7".
};

struct SweepAxis {
  std::string key;
  std::vector<Setting> values;
};

struct ListedPoint {
  std::string name;
  std::vector<Setting> settings;
};

enum class Scaling : uint8_t { kStrong, kWeak };

inline std::vector<std::string> NamesOf(Scaling /*tag*/) { return {"strong", "weak"}; }

struct SweepSettings {
  std::vector<SweepAxis> grid;
  std::vector<ListedPoint> points;
  bool cumulative = false;
  int repeats = 3;
  int seeds = 1;
  double warmup = 0.5;
  Scaling scaling = Scaling::kStrong;
  int max_points = 256;
  std::optional<int> parallel;

  std::string place;  // Where the section was first given; empty if it was not.
};

}  // namespace hogpen

#endif  // HOGPEN_COMMON_CONFIG_SWEEP_SETTINGS_H_
