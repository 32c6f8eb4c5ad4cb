#include "envs/trained_interface.h"

#include <algorithm>
#include <vector>

#include "common/error.h"
#include "models/files/saved_model.h"
#include "models/graph/description.h"
#include "models/graph/layers.h"

namespace hogpen {

using Json = nlohmann::json;

Json TrainedInterface::observations() const {
  return description.is_object() ? description.value("observation_space", Json()) : Json();
}

std::optional<TrainedInterface> ReadTrainedInterface(const Config& config) {
  std::vector<TrainedInterface> candidates;
  candidates.reserve(config.trained.size() + 1);
  for (const std::string& file : config.trained) candidates.push_back({"env", file});
  if (config.weights) {
    candidates.push_back({"weights", config.Locate(*config.weights)});
  } else if (HasModule(config)) {
    candidates.push_back({"model", config.Locate(config.model->file)});
  }
  for (TrainedInterface& candidate : candidates) {
    try {
      const TensorFile file = ReadSafetensors(candidate.file);
      candidate.description = Json::parse(DescriptionOfRun(file).value_or("null"));
      candidate.normalizes = NormalizesObservations(file);
      candidate.binned = std::ranges::any_of(file.tensors, [](const auto& named) {
        return named.first.ends_with(std::string(kBinsLayer) + ".weight");
      });
      return candidate;
    } catch (const UsageError&) {
      if (!candidate.own()) return candidate;
    }
  }
  return std::nullopt;
}

bool HasIdentity(const Json& observations) {
  return observations.contains("parts") &&
         std::ranges::any_of(observations["parts"],
                             [](const Json& part) { return part.contains("identity"); });
}

std::optional<bool> SettledIdentity(const Config& config) {
  if (config.agents.identity) return config.agents.identity;
  const std::optional<TrainedInterface> trained = ReadTrainedInterface(config);
  if (!trained || trained->observations().is_null()) return std::nullopt;
  return HasIdentity(trained->observations());
}

}  // namespace hogpen
