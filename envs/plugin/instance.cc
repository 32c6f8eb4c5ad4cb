#include "envs/plugin/instance.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <utility>

namespace hogpen {
namespace {

constexpr int kMaxValues = 1 << 24;
constexpr int kMaxActions = 65'536;
constexpr int kMaxPictureSide = 4096;

bool Within(double value, double low, double high) { return value >= low && value <= high; }

}  // namespace

BatchSpec BatchSpecOf(const hogpen_spec& spec) {
  BatchSpec batch = SpecOfSingle(
      {.kind = spec.type == HOGPEN_UINT8 ? ArraySpec::Kind::kBytes : ArraySpec::Kind::kFloats,
       .shape = {spec.shape, spec.shape + (spec.shape[1] == 0 ? 1 : 3)},
       .scale = spec.scale},
      spec.actions);
  batch.picture_width = spec.picture_width;
  batch.picture_height = spec.picture_height;
  batch.steps_per_second = spec.steps_per_second;
  return batch;
}

PluginInstance::PluginInstance(PluginLibrary library, const std::string& options)
    : library_(std::move(library)) {
  decltype(&hogpen_create) create = nullptr;
  library_.Find("hogpen_create", create);
  library_.Find("hogpen_destroy", env_.get_deleter());
  library_.Find("hogpen_reset", reset_);
  library_.Find("hogpen_step", step_);
  library_.Find("hogpen_observe", observe_);
  library_.Find("hogpen_draw", draw_, /*optional=*/true);

  hogpen_env* env = nullptr;
  library_.Check("hogpen_create", create(options.c_str(), &env, &spec_));
  if (env == nullptr) Fail("hogpen_create reported no error, but left *env null");
  env_.reset(env);
  if (draw_ == nullptr) spec_.picture_width = spec_.picture_height = 0;
  CheckSpec();
}

void PluginInstance::CheckSpec() const {
  const auto [channels, height, width] = spec_.shape;
  const bool vector = height == 0 && width == 0;
  const double values = vector ? channels : 1.0 * channels * height * width;
  if (channels < 1 || (!vector && (height < 1 || width < 1)) || values > kMaxValues) {
    Fail(
        fmt::format("its shape is {{{}}}; give {{features}} or {{channels, height, width}}, with "
                    "1 to {} values in all",
                    fmt::join(spec_.shape, ", "), kMaxValues));
  }
  if (spec_.type != HOGPEN_FLOAT32 && spec_.type != HOGPEN_UINT8) {
    Fail(fmt::format("its type is {}; give HOGPEN_FLOAT32 or HOGPEN_UINT8", spec_.type));
  }
  if (!std::isnormal(spec_.scale) || spec_.scale < 0) {
    Fail(fmt::format("its scale is {}; give a positive number", spec_.scale));
  }
  if (!Within(spec_.actions, 1, kMaxActions)) {
    Fail(fmt::format("it has {} actions; give 1 to {}", spec_.actions, kMaxActions));
  }
  if (draw_ != nullptr && !(Within(spec_.picture_width, 1, kMaxPictureSide) &&
                            Within(spec_.picture_height, 1, kMaxPictureSide))) {
    Fail(
        fmt::format("it has hogpen_draw, but its picture is {}x{}; give a picture_width and a "
                    "picture_height of 1 to {}",
                    spec_.picture_width, spec_.picture_height, kMaxPictureSide));
  }
  if (!Within(spec_.steps_per_second, 0.1, 1e6)) {
    Fail(fmt::format("its steps_per_second is {}; give 0.1 to 1e6", spec_.steps_per_second));
  }
}

void PluginInstance::Reset(uint64_t seed) {
  library_.Check("hogpen_reset", reset_(env_.get(), seed));
}

SlotStatus PluginInstance::Step(int action) {
  hogpen_outcome outcome{};
  library_.Check("hogpen_step", step_(env_.get(), action, &outcome));
  if (!std::isfinite(outcome.reward)) {
    Fail(fmt::format("hogpen_step gave the reward {}; rewards must be finite", outcome.reward));
  }
  return {outcome.reward, outcome.terminated != 0, outcome.truncated != 0};
}

void PluginInstance::Observe(std::span<std::byte> observation) const {
  library_.Check("hogpen_observe", observe_(env_.get(), observation.data()));
}

void PluginInstance::Draw(std::span<uint8_t> rgb) const {
  library_.Check("hogpen_draw", draw_(env_.get(), rgb.data()));
}

}  // namespace hogpen
