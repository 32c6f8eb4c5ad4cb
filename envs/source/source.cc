#include "envs/source/source.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

#include "common/error.h"
#include "common/process/shared_memory.h"
#include "envs/batch/batch_description.h"
#include "envs/batch/batch_vector.h"
#include "envs/probe_process.h"
#include "envs/source/compiler.h"
#include "envs/source/device_source.h"
#include "envs/source/header_kind.h"
#include "envs/source/header_options.h"
#include "envs/source/trial.h"

namespace hogpen {
namespace {

// Loads it for good.
HeaderFacts Load(const std::string& library) {
  void* const loaded = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (loaded == nullptr)
    throw RunError(fmt::format(
        "cannot load its library: {}; delete that file to have it compiled again", dlerror()));
  auto* const describe = reinterpret_cast<void (*)(HeaderFacts*)>(dlsym(loaded, "hogpen_facts"));
  if (describe == nullptr)
    throw RunError(
        "it names no environment; include \"hogpen_env.h\", and end with "
        "HOGPEN_ENVIRONMENT(YourStruct)");
  HeaderFacts facts;
  describe(&facts);
  return facts;
}

// As DescribeHeader does, after a trial.
std::string DescribeInChild(const std::string& library, double seconds) {
  const SharedArray<char> description(kDescriptionBytes);
  ProbeInChild("its trial", seconds, [&](std::atomic<const char*>& stage) {
    const HeaderFacts facts = Load(library);
    DescribeHeader(facts).copy(&description[0], kDescriptionBytes - 1);
    TryHeader(facts, HeaderKind(&description[0], [&] { return facts; }), stage);
  });
  return &description[0];
}

}  // namespace

EnvironmentKind FromSource(Config& config) {
  const std::string given = config.env.substr(kSourcePrefix.size());
  if (given.empty()) config.Refuse("env", "env needs a path after source:, as in source:lander.h");
  const std::string header = config.Locate(given);
  const HeaderOptions options(config);
  CompiledHeader compiled;
  std::string description;
  try {
    if (std::error_code error; !std::filesystem::is_regular_file(header, error)) {
      throw UsageError((error ? error.message() : "it is not a file") +
                       "; give its path from here or from the configuration");
    }
    compiled = CompileEnvironment(header, options.macro(), config.deadlines.startup);
    description = DescribeInChild(compiled.library, config.deadlines.startup);
  } catch (const UsageError& error) {
    config.Refuse("env", header + ": " + error.what());
  }
  options.RequireAskedFor(compiled.code);
  config.env = std::string(kSourcePrefix) + header;
  const bool several = SpacesOfBatch(description, /*identifies=*/false).kind.agents() > 1;
  EnvironmentKind kind = HeaderKind(
      description, [library = compiled.library] { return Load(library); },
      DeviceSourceOfFile(header, compiled.library.stem(), options.macro()),
      several && ResolveIdentity(description, config));
  kind.foreign = true;
  return kind;
}

}  // namespace hogpen
