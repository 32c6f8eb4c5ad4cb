// The options of the `sweep` and `search` sections, each declared once.
#ifndef HOGPEN_KEYS_SECTION_KEYS_H_
#define HOGPEN_KEYS_SECTION_KEYS_H_

#include <functional>
#include <string>
#include <vector>

#include "common/config/search_settings.h"
#include "common/config/sweep_settings.h"

namespace hogpen {

class YamlValue;

template <typename Section>
struct SectionKey {
  std::string name;  // Without the section's.
  std::string accepts;
  std::string help;
  std::string schema;  // JSON Schema.
  std::function<void(Section&, const YamlValue&)> read;
  std::function<std::string(const Section&)> write;
};

// All but those that hold a run's keys.
const std::vector<SectionKey<SweepSettings>>& SweepKeys();
const std::vector<SectionKey<SearchSettings>>& SearchKeys();

}  // namespace hogpen

#endif  // HOGPEN_KEYS_SECTION_KEYS_H_
