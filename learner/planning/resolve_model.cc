#include "learner/planning/resolve_model.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "algorithms/registry.h"
#include "common/config/config_names.h"
#include "common/error.h"
#include "common/suggestion.h"
#include "models/graph/description.h"
#include "models/graph/presets.h"

namespace hogpen {
namespace {

using Notes = std::vector<std::string>;

// Turns a UsageError from `work` into one that points at `key` and names the file.
template <typename Work>
auto Blaming(const Config& config, const std::string& key, const std::string& file,
             const Work& work) {
  try {
    return work();
  } catch (const UsageError& error) {
    const std::string problem = error.what();
    config.Refuse(key, problem.starts_with(file) ? problem : file + ": " + problem);
  }
}

std::vector<LayerSpec> LayersOf(const Config& config, const std::string& preset,
                                const std::vector<LayerSpec>& layers, const Shape& input) {
  if (preset.empty()) return layers;
  Names names;
  for (const auto& each : Presets()) names.push_back(each.first);
  if (std::ranges::count(names, preset) > 0)
    return FitPreset(Presets().at(preset), input, config.pads_presets);
  const bool path = preset.find_first_of("./") != std::string::npos;
  throw UsageError("unknown model " + Quoted(preset) + "; " +
                   (path ? "give a file as model: {file: PATH}" : Suggest(preset, names)));
}

// An only part that is an image is the model's own input.
EncoderLayers ResolveEncoders(Config& config, const InputSpec& input, Notes& notes) {
  Names names;
  for (const InputPart& part : input.parts) {
    names.push_back(part.name);
    if (part.critic_only && Replays(config)) {
      if (!config.encoders.contains(part.name)) continue;
      throw UsageError(
          fmt::format("the critics of {} take {} as it is, beside the action; remove its encoder",
                      *config.learn.algorithm, Quoted(part.name)));
    }
    if (!part.image || input.parts.size() == 1 || config.encoders.contains(part.name)) continue;
    config.encoders[part.name].preset = PresetFor(part.shape);
    notes.push_back(fmt::format("encoders: auto chose {} for {}, an image of {}",
                                PresetFor(part.shape), Quoted(part.name), ToString(part.shape)));
  }
  EncoderLayers encoders;
  for (const auto& [name, encoder] : config.encoders) {
    if (names.empty())
      throw UsageError(
          "encoders are for the parts of a Dict or Tuple observation; give the layers as model");
    if (std::ranges::count(names, name) == 0) {
      throw UsageError(fmt::format("the model sees no part {} of the observation; {}", Quoted(name),
                                   Suggest(name, names)));
    }
    encoders[name] = LayersOf(config, encoder.preset, encoder.layers,
                              std::ranges::find(input.parts, name, &InputPart::name)->shape);
  }
  return encoders;
}

// Layers that were written for an image alone still take it when agents.identity is added. Those
// up to its flattening become its encoder, so the agent is known from the first linear layer on.
std::optional<Architecture> AroundIdentity(Config& config, const Task& task) {
  const InputSpec input = task.Input();
  if (!config.model || !config.encoders.empty() || config.agents.identity != true ||
      input.parts.size() != 2 || input.parts[0].shape.size() != 3) {
    return std::nullopt;
  }
  const std::vector<LayerSpec> layers =
      LayersOf(config, config.model->preset, config.model->layers, input.parts[0].shape);
  const auto rest = std::ranges::find_if(layers, [](const LayerSpec& layer) {
    return layer.kind == LayerKind::kLinear || layer.kind == LayerKind::kGru ||
           layer.kind == LayerKind::kLstm || layer.kind == LayerKind::kMinGru;
  });
  if (rest == layers.begin()) return std::nullopt;
  if (!config.learn.value_network) config.learn.value_network = ValueNetwork::kShared;
  return task.Complete(Architecture(input, std::span(rest, layers.end()), task.Heads(),
                                    WantsValueNetwork(config, task.Heads()),
                                    {{input.parts[0].name, {layers.begin(), rest}}}));
}

// The first that the device can afford, unless there are weights to start from that fit another.
const char* ChoosePreset(const std::vector<SizedPreset>& presets, bool of_features,
                         const Config& config, const InputSpec& input,
                         const EncoderLayers& encoders) {
  if (config.weights && presets.size() > 1) {
    const std::string path = config.Locate(*config.weights);
    const TensorFile file = Blaming(config, "weights", path, [&] { return ReadSafetensors(path); });
    for (const SizedPreset& preset : presets) {
      Graph graph(input);
      const int first =
          of_features ? graph.Flatten(AppendEncoders(graph, encoders, "", /*critic=*/false)) : 0;
      AppendLayers(graph, first, LayersOf(config, preset.name, {}, graph.shape(first)));
      const auto stored = [&](const Parameter& parameter) {
        const auto found = file.tensors.find(parameter.parts.at(0).name);
        return found != file.tensors.end() && found->second.shape == parameter.slot.shape;
      };
      if (std::ranges::all_of(graph.parameters(), stored)) return preset.name;
    }
  }
  const auto suits = [&](const SizedPreset& preset) {
    return (config.device->gpu || !preset.needs_gpu) &&
           (!config.simulates_on_gpu || ElementCount(input.shape) >= preset.least_simulated_inputs);
  };
  return std::ranges::find_if(presets, suits)->name;
}

Architecture FromLayers(Config& config, const Task& task, Notes& notes) {
  if (auto split = Blaming(config, "model", "", [&] { return AroundIdentity(config, task); }))
    return *std::move(split);
  const InputSpec input = task.Input();
  const bool learns = config.task == TaskKind::kLearn;
  const Algorithm& algorithm = AlgorithmOf(config.learn);
  const EncoderLayers encoders =
      learns
          ? Blaming(config, "encoders", "", [&] { return ResolveEncoders(config, input, notes); })
          : EncoderLayers();
  if (!config.model) {
    const bool features = !encoders.empty() || input.shape.size() == 1 || input.table;
    config.model = ModelSetting{.preset = PresetFor(features ? Shape{1} : input.shape)};
    if (learns && (features || config.model->preset == "atari")) {
      config.model->preset =
          ChoosePreset(features ? algorithm.vector_models : algorithm.large_image_models, features,
                       config, input, encoders);
    }
  }
  if (!config.learn.value_network) {
    config.learn.value_network = learns && algorithm.proximal && input.IsVector()
                                     ? ValueNetwork::kSeparate
                                     : ValueNetwork::kShared;
  }
  return Blaming(config, "model", "", [&] {
    // What encoders give is a vector.
    const Shape shape = encoders.empty() ? input.shape : Shape{1};
    return task.Complete(
        Architecture(input, LayersOf(config, config.model->preset, config.model->layers, shape),
                     task.Heads(), WantsValueNetwork(config, task.Heads()), encoders));
  });
}

Architecture FromFile(Config& config, const Task& task, ModelOrigin& origin, Notes& notes) {
  if (config.task == TaskKind::kLearn && !config.encoders.empty()) {
    config.Refuse("encoders",
                  "a module has the layers that it has; remove encoders, or the model's file");
  }
  std::string& file = config.model->file;
  file = config.Locate(file);
  return Blaming(config, "model", file, [&] {
    Architecture read = ReadFileModel(config, task, origin, notes);
    const bool trains = config.task != TaskKind::kInfer;
    if (read.flat_size() == 0 || (trains && !read.graph().nodes().back().learned)) {
      throw UsageError("its outputs depend on no parameter that can be trained");
    }
    return read;
  });
}

// What keeps the `fused` engine from running the model. Empty if nothing does.
std::string ObstacleToFused(const Architecture& architecture) {
  if (const Node* const foreign = architecture.foreign()) {
    return foreign->script ? "the model is TorchScript"
                           : "fused has no operation for " + ObstacleOf(*foreign);
  }
  return "";
}

void NoteIdleDropout(const Architecture& architecture, Notes& notes) {
  if (architecture.graph().Find(Operation::kDropout) != nullptr &&
      architecture.training().graph().Find(Operation::kRandomMask) == nullptr) {
    notes.emplace_back("model: dropout is off, as only dqn and the critics of sac and td3 use it");
  }
}

}  // namespace

void ResolveEngine(Config& config, const Architecture& architecture, const Machine& machine,
                   Notes& notes) {
  const Node* const foreign = architecture.foreign();
  const bool gpu = config.device->gpu;
  const std::string obstacle = ObstacleToFused(architecture);
  const bool trains_in_bfloat16 = machine.fast_bfloat16 && config.task == TaskKind::kLearn &&
                                  config.learn.precision == Precision::kBfloat16;
  const bool short_on_cpu = !gpu && config.precision == Precision::kBfloat16 && !trains_in_bfloat16;
  if (!config.engine && short_on_cpu) {
    config.engine = EngineKind::kTorch;
    notes.emplace_back("engine: auto chose torch, as only it has bfloat16 on a CPU");
  }
  if (!config.engine) {
    config.engine = !obstacle.empty() ? EngineKind::kTorch : EngineKind::kFused;
    notes.push_back(!obstacle.empty()
                        ? "engine: auto chose torch, as " + obstacle
                        : "engine: auto chose fused, as it supports every layer of the model");
  }
  const bool fused = config.engine == EngineKind::kFused;
  if (fused && !obstacle.empty()) {
    config.Refuse("engine", "the fused engine cannot run this model, as " + obstacle +
                                "; use engine=torch or auto");
  }
  // LibTorch would round an embedding's indices to bfloat16.
  const bool needs_floats =
      foreign != nullptr || (!fused && architecture.graph().Find(Operation::kEmbedding) != nullptr);
  if (!config.precision) {
    const bool fast = gpu && fused && config.task == TaskKind::kInfer && !needs_floats;
    config.precision = fast ? Precision::kBfloat16 : Precision::kFloat32;
  }
  if (config.precision == Precision::kBfloat16 && needs_floats) {
    config.Refuse(
        "precision",
        fmt::format(
            "precision bfloat16 cannot run this model, as {}; use precision=float32 or auto",
            foreign != nullptr ? obstacle : "it has an embedding"));
  }
  if (short_on_cpu && fused) {
    config.Refuse("precision",
                  "on a CPU the fused engine has bfloat16 only with learn.precision=bfloat16; "
                  "use engine=torch or auto, or precision=auto");
  }
  if (gpu && fused && config.gpu.pinning != Pinning::kPersistent) {
    config.Refuse("gpu.pinning", "the fused engine keeps its inputs pinned; use engine=torch");
  }
  if (gpu && fused && config.gpu.wait != GpuWait::kEvent && config.gpu.wait != GpuWait::kSleep) {
    config.Refuse("gpu.wait", "the fused engine waits on events; use engine=torch");
  }
}

ResolvedModel ResolveModel(Config& config, const Task& task, Notes& notes) {
  auto origin = std::make_shared<ModelOrigin>();
  Architecture architecture = config.model && !config.model->file.empty()
                                  ? FromFile(config, task, *origin, notes)
                                  : FromLayers(config, task, notes);
  if (task.Interface() != nullptr) architecture.set_interface(task.Interface()->json);
  if (config.weights) {
    config.weights = config.Locate(*config.weights);
    origin->from_weights = Blaming(config, "weights", *config.weights,
                                   [&] { return ReadWeights(config, architecture, notes); });
  }
  NoteIdleDropout(architecture, notes);
  return {std::move(architecture), std::move(origin)};
}

}  // namespace hogpen
