// A Config as YAML, and the keys as a reference.
#ifndef HOGPEN_KEYS_CONFIG_WRITER_H_
#define HOGPEN_KEYS_CONFIG_WRITER_H_

#include <string>
#include <vector>

#include "common/config/config.h"
#include "common/config/sweep_settings.h"

namespace hogpen {

// Every key that applies to the run. Reading the text back gives the same run.
std::string ToYaml(const Config& config);

// Only the keys that were given, as they were given.
std::string GivenAsYaml(const Config& config);
// A run's config.yaml, from its resolved configuration: those keys, and then the section `chosen`.
std::string ToRunYaml(Config config);
// Before it is resolved: fills Config::given.
void RememberGiven(Config& config);

// With the `sweep` section, and with every key that was given: it may apply to a point.
std::string ToYaml(const Config& config, const SweepSettings& sweep);

// The value of the key at `path`, which must exist, as one line of YAML.
std::string ValueOf(const Config& config, const std::string& path);

// "stop.steps from 1000 to 2000", for each setting that differs. `before` was read from a resolved
// configuration, so a key that it lacks is newer than it is, and counts only if `now` was given it.
std::vector<std::string> Changes(const Config& before, const Config& now);

// Every key with its default, values and meaning: for a terminal, and as a Markdown table.
std::string KeysAsText();
std::string KeysAsMarkdown();
// The options of the `sweep` and `search` sections, which the terminal's list includes.
std::string SweepKeysAsMarkdown();
std::string SearchKeysAsMarkdown();

}  // namespace hogpen

#endif  // HOGPEN_KEYS_CONFIG_WRITER_H_
