#include "envs/trained_observations.h"

#include <algorithm>
#include <filesystem>
#include <system_error>
#include <vector>

#include "common/error.h"
#include "models/safetensors.h"

namespace hogpen {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

// What is wrong with the file is said when it is read as a model or as weights.
json ObservationsIn(const fs::path& path) {
  try {
    const json model = json::parse(ReadSafetensors(path).metadata["hogpen_model"], nullptr,
                                   /*allow_exceptions=*/false);
    return model.is_object() ? model.value("observation_space", json()) : json();
  } catch (const UsageError&) {
    return {};
  }
}

}  // namespace

json StoredObservations(const Config& config) {
  const fs::path source = config.source;
  if (source.filename() != "config.yaml") return {};
  const fs::path folder = fs::absolute(source).parent_path();
  std::error_code none;
  if (!fs::exists(folder / "metrics.jsonl", none)) return {};
  std::vector<fs::path> files = {folder / "model.safetensors"};
  for (const fs::path& file : fs::directory_iterator(folder / "checkpoints", none)) {
    if (file.extension() == ".safetensors") files.push_back(file);
  }
  for (const fs::path& file : files) {
    if (json space = ObservationsIn(file); space.is_object()) return space;
  }
  return {};
}

std::optional<bool> SettledIdentity(const Config& config) {
  if (config.agents.identity) return config.agents.identity;
  json space = StoredObservations(config);
  if (!space.is_object() && config.weights) space = ObservationsIn(config.Locate(*config.weights));
  if (!space.is_object() && HasModule(config)) {
    space = ObservationsIn(config.Locate(config.model->file));
  }
  if (!space.is_object()) return std::nullopt;
  const json parts = space.value("parts", json::array());
  return std::ranges::any_of(parts, [](const json& part) { return part.contains("identity"); });
}

}  // namespace hogpen
