// From YAML and `key.path=value` overrides to a Config.
//
// Each value is checked on its own here; learner/planning/resolve.h checks them against each other
// and the machine. Anything wrong throws UsageError, which names the file and line or the override.
#ifndef HOGPEN_KEYS_CONFIG_READER_H_
#define HOGPEN_KEYS_CONFIG_READER_H_

#include <filesystem>
#include <string>
#include <vector>

#include "common/config/config.h"
#include "common/config/search_settings.h"
#include "common/config/sweep_settings.h"

namespace hogpen {

struct ConfigFile {
  Config config;
  SweepSettings sweep;
  SearchSettings search;
  // The `chosen` section of a run's config.yaml, which `config` does not have. A value that has
  // been edited there counts as given instead.
  std::vector<Setting> chosen;
};

// An override of a swept or searched key fixes its value, and takes it out of that section.
ConfigFile ReadConfigFile(const std::filesystem::path& file,
                          const std::vector<std::string>& overrides);

// The same, for a single run: the `sweep` and `search` sections are checked and ignored.
Config ReadConfig(const std::filesystem::path& file, const std::vector<std::string>& overrides);

// `source` is the name that messages give the text.
ConfigFile ParseConfigFile(const std::string& text, const std::string& source,
                           const std::vector<std::string>& overrides = {});
Config ParseConfig(const std::string& text, const std::string& source,
                   const std::vector<std::string>& overrides = {});

void ApplySetting(const Setting& setting, Config& config);

}  // namespace hogpen

#endif  // HOGPEN_KEYS_CONFIG_READER_H_
