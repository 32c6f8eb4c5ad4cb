// Reads the `sweep` and `search` sections. Anything wrong throws UsageError with its place.
#ifndef HOGPEN_KEYS_SECTION_READER_H_
#define HOGPEN_KEYS_SECTION_READER_H_

#include <map>
#include <set>
#include <string>
#include <vector>

#include "common/config/search_settings.h"
#include "common/config/sweep_settings.h"
#include "common/config/yaml_value.h"
#include "keys/config_keys.h"

namespace hogpen {

Setting ReadSetting(const Key& key, const YamlValue& value);

// `value` stands under the section or under a path within it. `given` has the paths of this source.
void ApplySweep(const YamlValue& value, SweepSettings& sweep, std::set<std::string>& given);
void ApplySearch(const YamlValue& value, SearchSettings& search, std::set<std::string>& given);

void RefuseKeysSweptTwice(const SweepSettings& sweep);

// Each as "key: value", for a map on one line. Only quotes keep a path whole there.
std::vector<std::string> InlineSettings(const std::map<std::string, std::string>& settings);

}  // namespace hogpen

#endif  // HOGPEN_KEYS_SECTION_READER_H_
