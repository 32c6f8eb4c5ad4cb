#include "envs/plugin/probe.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <vector>

#include "common/error.h"
#include "common/process/shared_memory.h"
#include "common/random.h"
#include "envs/batch/batch_description.h"
#include "envs/batch/batch_vector.h"
#include "envs/plugin/batch_instance.h"
#include "envs/plugin/instance.h"
#include "envs/probe_process.h"
#include "envs/validation.h"

namespace hogpen {
namespace {

// Observes over two backgrounds: a byte that was written is the same in both.
void CheckObservation(const PluginInstance& plugin) {
  const bool floats = plugin.spec().type == HOGPEN_FLOAT32;
  const int64_t size =
      ElementCount(BatchSpecOf(plugin.spec()).observations.front().shape) * (floats ? 4 : 1);
  const auto observe = [&](std::byte background) {
    // The spare room takes doubles that were written in place of bytes.
    std::vector<std::byte> bytes((8 * size) + 4096, background);
    plugin.Observe(std::span(bytes).first(size));
    if (std::count(bytes.begin() + size, bytes.end(), background) < std::ssize(bytes) - size) {
      plugin.Fail(
          fmt::format("hogpen_observe wrote more than the {} bytes that its shape and type "
                      "call for",
                      size));
    }
    bytes.resize(size);
    return bytes;
  };
  const std::vector<std::byte> seen = observe(std::byte{0});
  if (seen != observe(std::byte{0xFF})) {
    plugin.Fail("hogpen_observe must write every value, and the same ones until the next step");
  }
  if (!floats) return;
  const std::span values(reinterpret_cast<const float*>(seen.data()), size / sizeof(float));
  if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
    plugin.Fail("hogpen_observe wrote a value that is not finite");
  }
}

void TryBatch(const PluginLibrary& library, const std::string& options,
              std::atomic<const char*>& stage, std::span<char> description) {
  constexpr int kCount = 2;
  stage = "in hogpen_batch_create";
  auto batch = std::make_unique<PluginBatch>(library, options, kCount);
  batch->description().copy(description.data(), description.size() - 1);
  const EnvironmentKind kind =
      BatchKind(description.data(), [&](int /*count*/) { return std::move(batch); });
  const std::unique_ptr<VectorEnvironment> vector =
      kind.make({.count = kCount, .masks = kind.has_masks});
  const StepTables& tables = vector->tables();
  const auto require = [&](const char* function, decltype(&RequireValidStep) valid) {
    try {
      valid(kind, tables, kCount);
    } catch (const RunError& error) {
      library.Fail(fmt::format("in {}, {}; each value must be written, for each slot that will act",
                               function, error.what()));
    }
  };
  // As floats these are NaN, and as discrete values -1.
  std::ranges::fill(tables.observations.bytes(), std::byte{0xFF});
  stage = "in hogpen_batch_reset";
  vector->Reset({});
  require("hogpen_batch_reset", RequireValidObservations);

  DrawLegalActions(kind, tables);
  stage = "in hogpen_batch_step";
  vector->Step(kCount);
  require("hogpen_batch_step", RequireValidStep);
  stage = "in hogpen_batch_destroy";
}

}  // namespace

PluginFacts ProbePlugin(const std::string& path, const std::string& options, double seconds) {
  const SharedArray<hogpen_spec> spec(1);
  const SharedArray<char> memory(kDescriptionBytes);
  const std::span description = memory.items();
  ProbeInChild("plugin " + path, seconds, [&](std::atomic<const char*>& stage) {
    stage = "while it was loaded, or in hogpen_create";
    const PluginLibrary library(path, options);
    if (library.batched()) return TryBatch(library, options, stage, description);
    PluginInstance plugin(library, options);
    spec[0] = plugin.spec();
    stage = "in hogpen_reset";
    plugin.Reset(Random(0).Bits());
    stage = "in hogpen_observe";
    CheckObservation(plugin);
    stage = "in hogpen_step";
    plugin.Step(0);
    stage = "in hogpen_destroy";
  });
  if (description.front() != 0) return {description.data()};
  return {DescribeBatch(BatchSpecOf(spec[0])), spec[0]};
}

}  // namespace hogpen
