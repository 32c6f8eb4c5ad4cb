// Environments in a user's shared library, behind hogpen_plugin.h or hogpen_batch.h.
//
// A process loads the library when it first makes a batch, which it does once it has no more to
// fork.
#ifndef HOGPEN_ENVS_PLUGIN_PLUGIN_H_
#define HOGPEN_ENVS_PLUGIN_PLUGIN_H_

#include <string_view>

#include "common/config/config.h"
#include "envs/vector_environment.h"

namespace hogpen {

inline constexpr std::string_view kPluginPrefix = "plugin:";

// For a `config.env` that starts with the prefix. Makes its path absolute. It forks, so call it
// before starting any thread. Throws UsageError if the library is no sound plugin.
EnvironmentKind Plugin(Config& config);

}  // namespace hogpen

#endif  // HOGPEN_ENVS_PLUGIN_PLUGIN_H_
