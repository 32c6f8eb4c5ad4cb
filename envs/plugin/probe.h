// Tries a plugin out in a short-lived child.
#ifndef HOGPEN_ENVS_PLUGIN_PROBE_H_
#define HOGPEN_ENVS_PLUGIN_PROBE_H_

#include <optional>
#include <string>

#include "envs/plugin/hogpen_plugin.h"

namespace hogpen {

struct PluginFacts {
  std::string description;            // As DescribeBatch gives it.
  std::optional<hogpen_spec> single;  // If the plugin is of version 1.
};

// Makes an environment or two, and takes a step. Throws UsageError if the plugin fails, crashes, or
// takes longer than `seconds`.
PluginFacts ProbePlugin(const std::string& path, const std::string& options, double seconds);

}  // namespace hogpen

#endif  // HOGPEN_ENVS_PLUGIN_PROBE_H_
