#include "learner/saving/checkpoint.h"

#include <algorithm>
#include <array>

#include "algorithms/registry.h"
#include "common/config/config_names.h"
#include "common/error.h"
#include "common/files/checked_json.h"
#include "models/files/saved_model.h"
#include "models/files/state_dict.h"

namespace hogpen {

// NOLINTBEGIN(misc-use-internal-linkage,readability-identifier-naming): the library finds these by
// their names in the type's namespace.
void to_json(CheckedJson<>& json, const TieredSum& sum) { json = sum.Since({}); }
void from_json(const CheckedJson<>& json, TieredSum& sum) { sum.Add(json.get<double>()); }
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Totals, steps, episodes, return_sum, gradients, loss_sum,
                                   updates, lag_sum, lag_max, restarts)
// NOLINTEND(misc-use-internal-linkage,readability-identifier-naming)

namespace {

using CheckpointJson = CheckedJson<>;

constexpr const char* kState = "hogpen_checkpoint";
constexpr const char* kTarget = "target/";
// Their product fits a sum.
constexpr int64_t kMaxCount = int64_t{1} << 50;

CheckpointJson ReadState(const TensorFile& file) {
  const auto found = file.metadata.find(kState);
  // A checksum is what tells a sound checkpoint, so one without it is not trusted.
  if (found == file.metadata.end() || !file.metadata.contains("crc32") ||
      !file.metadata.contains("header_crc32")) {
    throw UsageError("it is not a checkpoint");
  }
  return CheckpointJson::parse(found->second, nullptr, /*allow_exceptions=*/false);
}

bool Plausible(const Totals& totals) {
  return std::ranges::all_of(
      std::array{totals.steps, totals.episodes, totals.gradients, totals.updates, totals.restarts},
      [](int64_t count) { return count >= 0 && count < kMaxCount; });
}

}  // namespace

Totals RunState::Sum() const {
  Totals sum;
  for (const Totals& actor : actors) sum += actor;
  return sum;
}

std::vector<std::pair<std::string, std::span<float>>> SavedBuffers(const SharedModel& model,
                                                                   const LearnSettings& settings) {
  const OptimizerKind optimizer = settings.optimizer.kind;
  std::vector<std::pair<std::string, std::span<float>>> buffers = {
      {"", model.weights(Weights::kOnline)}};
  if (HasTargetNetwork(settings)) buffers.emplace_back(kTarget, model.weights(Weights::kTarget));
  if (optimizer != OptimizerKind::kSgd && optimizer != OptimizerKind::kRmsProp) {
    buffers.emplace_back(NameOf(optimizer) + "/first_moment/", model.first_moment());
  }
  if (optimizer != OptimizerKind::kSgd) {
    buffers.emplace_back(NameOf(optimizer) + "/second_moment/", model.second_moment());
  }
  return buffers;
}

int SavedBufferCount(const LearnSettings& settings) {
  const SharedModel tiny(Architecture({.shape = {1}}, {}, {{.outputs = 1}}), 0);
  return static_cast<int>(SavedBuffers(tiny, settings).size());
}

TensorFile ToCheckpoint(const SharedModel& model, const LearnSettings& settings,
                        const RunState& state) {
  TensorFile file = ToTensorFile(model, Weights::kOnline);
  for (const auto& [prefix, buffer] : SavedBuffers(model, settings)) {
    if (!prefix.empty()) StoreTensors(model.architecture(), buffer, prefix, file);
  }
  file.metadata[kState] = CheckpointJson{
      {"seconds", state.seconds},
      {"optimizer", NameOf(settings.optimizer.kind)},
      {"optimizer_steps", model.updates()},
      {"rate_factor", model.rate_factor()},
      {"actors",
       state.actors}}.dump();
  return file;
}

RunState StateOf(const TensorFile& file) {
  const CheckpointJson json = ReadState(file);
  try {
    RunState state{json.at("seconds").get<double>(), json.at("actors").get<std::vector<Totals>>()};
    if (state.seconds >= 0 && std::ssize(state.actors) <= kMaxActors &&
        std::ranges::all_of(state.actors, Plausible) && json.at("optimizer").is_string() &&
        Plausible({.steps = json.at("optimizer_steps").get<int64_t>()})) {
      return state;
    }
  } catch (const CheckpointJson::exception& error) {
    throw UsageError(std::string("its record of the run is damaged: ") + error.what());
  }
  throw UsageError("its record of the run is damaged");
}

std::vector<std::string> RestoreModel(const TensorFile& file, const LearnSettings& settings,
                                      const SharedModel& model) {
  const CheckpointJson json = ReadState(file);
  const std::string optimizer = NameOf(settings.optimizer.kind);
  const bool same_optimizer = json.at("optimizer") == optimizer;
  std::vector<std::string> notes;
  if (same_optimizer) {
    model.SetUpdates(json.at("optimizer_steps").get<int64_t>());
  } else {
    notes.push_back("the checkpoint is of another optimizer, so " + optimizer + " starts afresh");
  }
  if (const auto factor = json.value("rate_factor", CheckpointJson());
      settings.schedule == ScheduleKind::kAdaptiveKl && factor.is_number() &&
      factor.get<float>() > 0) {
    model.SetRateFactor(factor.get<float>());
  }
  const std::string first = model.architecture().Tensors().front().name;
  for (const auto& [prefix, buffer] : SavedBuffers(model, settings)) {
    if (prefix == kTarget && !file.tensors.contains(prefix + first)) {
      std::ranges::copy(model.weights(Weights::kOnline), buffer.begin());
      notes.emplace_back("the checkpoint has no target network, so it starts as the online one");
    } else if (prefix.empty() || prefix == kTarget || same_optimizer) {
      RestoreTensors(model.architecture(), file, prefix, buffer);
    }
  }
  RestoreNormalizers(file, model);
  if (model.observation_moments().features() > 0 && !NormalizesObservations(file)) {
    notes.emplace_back(
        "the checkpoint has not seen standardised observations, so it has to learn them");
  }
  const auto weights = std::ranges::count_if(
      file.tensors, [](const auto& tensor) { return tensor.first.find('/') == std::string::npos; });
  if (weights != std::ssize(model.architecture().Tensors())) {
    throw UsageError("it has weights that the model has no place for");
  }
  return notes;
}

}  // namespace hogpen
