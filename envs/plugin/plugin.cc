#include "envs/plugin/plugin.h"

#include <filesystem>
#include <memory>
#include <string>

#include "common/error.h"
#include "envs/batch/batch_description.h"
#include "envs/batch/batch_vector.h"
#include "envs/plugin/batch_instance.h"
#include "envs/plugin/instance.h"
#include "envs/plugin/probe.h"

namespace hogpen {
namespace {

std::string FindLibrary(const Config& config) {
  const std::string given = config.env.substr(kPluginPrefix.size());
  if (given.empty()) throw UsageError("env needs a path after plugin:, as in plugin:grid.so");
  const std::string path = config.Locate(given);
  std::error_code error;
  if (std::filesystem::is_regular_file(path, error)) return path;
  throw UsageError("plugin " + path + ": " + (error ? error.message() : "it is not a file") +
                   "; build the library, and give its path from here or from the configuration");
}

constexpr const char* kChanged =
    "its observations or actions changed; the same options must give the same spec, and the "
    "library must stay as it is during a run";

BatchFactory FactoryOf(const std::string& path, const std::string& options,
                       const PluginFacts& facts) {
  if (facts.single) {
    return BatchOfSingles(BatchSpecOf(*facts.single), [=] {
      auto one = std::make_unique<PluginInstance>(PluginLibrary(path, options), options);
      if (DescribeBatch(BatchSpecOf(one->spec())) != facts.description) one->Fail(kChanged);
      return one;
    });
  }
  return [=](int count) {
    const PluginLibrary library(path, options);
    auto batch = std::make_unique<PluginBatch>(library, options, count);
    if (batch->description() != facts.description) library.Fail(kChanged);
    return batch;
  };
}

}  // namespace

EnvironmentKind Plugin(Config& config) {
  std::string path;
  PluginFacts facts;
  try {
    path = FindLibrary(config);
    facts = ProbePlugin(path, config.plugin.options, config.deadlines.startup);
  } catch (const UsageError& error) {
    config.Refuse("env", error.what());
  }
  config.env = std::string(kPluginPrefix) + path;
  EnvironmentKind kind =
      BatchKind(facts.description, FactoryOf(path, config.plugin.options, facts), config);
  kind.foreign = true;
  return kind;
}

}  // namespace hogpen
