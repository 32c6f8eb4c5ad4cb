#include "envs/source/source.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <vector>

#include "common/error.h"
#include "common/process/shared_memory.h"
#include "envs/probe_process.h"
#include "envs/source/compiler.h"
#include "envs/source/device_source.h"
#include "envs/source/source_vector.h"

namespace hogpen {
namespace {

constexpr double kMostValues = 1 << 24;
constexpr int kMostActions = 65'536;
constexpr int kLongestSide = 4096;

// Loads it for good.
BatchFunctions Load(const std::string& library) {
  void* const loaded = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (loaded == nullptr)
    throw RunError(fmt::format(
        "cannot load its library: {}; delete that file to have it compiled again", dlerror()));
  auto* const describe =
      reinterpret_cast<void (*)(BatchFunctions*)>(dlsym(loaded, "hogpen_functions"));
  if (describe == nullptr)
    throw RunError(
        "it names no environment; include \"hogpen_env.h\", and end with "
        "HOGPEN_ENVIRONMENT(YourStruct)");
  BatchFunctions functions;
  describe(&functions);
  return functions;
}

void Require(bool holds, const std::string& problem) {
  if (!holds) throw RunError(problem);
}

// Returns the bytes of an observation.
size_t CheckSpec(const BatchFunctions& functions) {
  const SourceSpec& spec = functions.spec;
  const auto [first, height, width] = spec.shape;
  const bool vector = height == 0 && width == 0;
  const double values = vector ? first : 1.0 * first * height * width;
  Require(first > 0 && (vector || std::min(height, width) > 0) && values <= kMostValues,
          fmt::format("its kShape must have 1 to {} values in all", kMostValues));
  Require(spec.actions > 0 && spec.actions <= kMostActions,
          fmt::format("it has {} actions; give 1 to {}", spec.actions, kMostActions));
  Require(spec.low < spec.high && std::isfinite(spec.high - spec.low),
          "its kLow must be below its kHigh, and both finite");
  Require(functions.draw == nullptr || (std::ranges::min(spec.picture) > 0 &&
                                        std::ranges::max(spec.picture) <= kLongestSide),
          fmt::format("its kPicture must be a width and a height of 1 to {}", kLongestSide));
  Require(spec.steps_per_second >= 0.1 && spec.steps_per_second <= 1e6,
          "its kStepsPerSecond must be 0.1 to 1e6");
  return static_cast<size_t>(values) * (spec.bytes ? 1 : sizeof(float));
}

SourceSpec TryOut(const std::string& library, std::atomic<const char*>& stage) {
  const BatchFunctions functions = Load(library);
  const size_t size = CheckSpec(functions);
  std::vector<std::byte> slot(functions.spec.slot_bytes);
  // Over two backgrounds: a byte that was written is the same in both.
  const auto observe = [&](std::byte background) {
    std::vector<std::byte> bytes((2 * size) + 4096, background);
    functions.reset(slot.data(), 0, Random(0), bytes.data());
    Require(std::count(bytes.begin() + size, bytes.end(), background) ==
                std::ssize(bytes) - static_cast<int64_t>(size),
            "Observe wrote more values than kShape has");
    bytes.resize(size);
    return bytes;
  };
  stage = "in Reset or Observe";
  std::vector<std::byte> seen = observe(std::byte{0});
  Require(seen == observe(std::byte{0xFF}),
          "Observe must write every value, zeros too, and all chance must come from its argument");
  stage = "in Step";
  const std::vector<int64_t> choice(1);
  const std::vector<float> continuous(functions.spec.actions, functions.spec.low);
  Outcome outcome;
  functions.step(
      slot.data(), 1,
      {functions.spec.continuous ? static_cast<const void*>(continuous.data()) : choice.data(),
       seen.data(), seen.data(), &outcome});
  return functions.spec;
}

}  // namespace

EnvironmentKind FromSource(Config& config) {
  const std::string given = config.env.substr(kSourcePrefix.size());
  if (given.empty()) config.Refuse("env", "env needs a path after source:, as in source:lander.h");
  const std::string header = config.Locate(given);
  const SharedArray<SourceSpec> spec(1);
  std::string library;
  try {
    if (std::error_code error; !std::filesystem::is_regular_file(header, error)) {
      throw UsageError((error ? error.message() : "it is not a file") +
                       "; give its path from here or from the configuration");
    }
    library = CompileEnvironment(header, config.deadlines.startup);
    ProbeInChild("its trial", config.deadlines.startup,
                 [&](auto& stage) { spec[0] = TryOut(library, stage); });
  } catch (const UsageError& error) {
    config.Refuse("env", header + ": " + error.what());
  }
  config.env = std::string(kSourcePrefix) + header;
  EnvironmentKind kind = SourceKind(spec[0], [library] { return Load(library); });
  kind.foreign = true;
  kind.device_source = DeviceSourceOfFile(header, std::filesystem::path(library).stem());
  return kind;
}

}  // namespace hogpen
