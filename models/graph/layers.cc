#include "models/graph/layers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <optional>
#include <utility>

#include "common/config/config_names.h"
#include "common/error.h"
#include "common/suggestion.h"
#include "models/graph/self_attention.h"

namespace hogpen {
namespace {

Parameter Tensor(const std::string& name, Shape shape, std::optional<float> gain, float bound) {
  return {
      .slot = {.shape = std::move(shape)}, .parts = {{.name = name, .gain = gain}}, .bound = bound};
}

// The shapes of layers have one axis for a vector, two for entities, and three for an image.
std::string InWords(const Shape& shape) {
  if (shape.size() == 1) return fmt::format("a vector of {} values", shape[0]);
  if (shape.size() == 2) return fmt::format("{} entities of {} features", shape[0], shape[1]);
  return fmt::format("a {} image", ToString(shape));
}

// Adds one layer. Its errors are what follows the layer's name in a sentence.
class LayerBuilder {
 public:
  LayerBuilder(Graph& graph, int from, const LayerSpec& spec, std::string name)
      : graph_(graph), input_(graph.shape(from)), spec_(spec), name_(std::move(name)) {
    node_.inputs = {from};
  }

  int Append() {
    switch (spec_.kind) {
      case LayerKind::kFlatten:
      case LayerKind::kReshape:
        node_.operation = Operation::kReshape;
        node_.settings["shape"] = NewShape();
        return graph_.Add(node_);
      case LayerKind::kAttention:
        return Attention();
      case LayerKind::kConv:
        Window();
        Weights({spec_.outputs, input_[0], spec_.kernel, spec_.kernel});
        break;
      case LayerKind::kLinear:
        if (!has_entities()) RequireVector();
        Weights({spec_.outputs, input_.back()});
        break;
      case LayerKind::kMaxPool:
      case LayerKind::kAvgPool:
        Window();
        if (2 * spec_.padding > spec_.kernel)
          throw UsageError("may pad by half its kernel at most");
        node_.settings["kernel"] = static_cast<double>(spec_.kernel);
        break;
      case LayerKind::kLayerNorm:
      case LayerKind::kRmsNorm: {
        const Shape normalized = has_entities() ? Shape{input_[1]} : input_;
        node_.settings["axes"] = static_cast<double>(normalized.size());
        Norm(normalized);
        break;
      }
      case LayerKind::kMean:
        if (input_.size() == 1) RefuseForEntities();
        node_.settings = {{"axis", has_entities() ? 0.0 : 1.0},
                          {"axes", has_entities() ? 1.0 : 2.0}};
        break;
      case LayerKind::kMinGru:
        RequireVector();
        Weights({2 * int64_t{spec_.outputs}, input_[0]}, /*gain=*/1);
        break;
      case LayerKind::kGroupNorm:
        if (input_[0] % spec_.outputs != 0) {
          throw UsageError(fmt::format("has {} groups, which do not divide its {} channels",
                                       spec_.outputs, input_[0]));
        }
        node_.settings["groups"] = static_cast<double>(spec_.outputs);
        Norm({input_[0]});
        break;
      case LayerKind::kGru:
      case LayerKind::kLstm:
        Cell();
        break;
      case LayerKind::kDropout:
        if (spec_.rate == 0) return node_.inputs[0];
        node_.settings = {{"shape", input_}, {"rate", spec_.rate}};
        break;
      case LayerKind::kElu:
        node_.settings["a"] = 1.0;
        break;
      default:
        break;
    }
    // A layer has its operation's name.
    node_.operation = static_cast<Operation>(
        std::ranges::find(kOperationNames, NameOf(spec_.kind)) - kOperationNames.begin());
    return graph_.Add(node_);
  }

 private:
  void Place(Parameter parameter) { node_.tensors.push_back(graph_.Place(std::move(parameter))); }

  bool has_entities() const { return input_.size() == 2; }

  void RequireVector() const {
    if (input_.size() == 1) return;
    throw UsageError(fmt::format("needs a vector, but gets {}; put {}\"flatten\" before it",
                                 InWords(input_), has_entities() ? "\"mean\" or " : ""));
  }

  [[noreturn]] void RefuseForEntities() const {
    throw UsageError(fmt::format(
        "needs entities, but gets {}; {}", InWords(input_),
        graph_.input().parts.size() < 2
            ? "put \"reshape: [ENTITIES, FEATURES]\" before it"
            : "the parts of the observation are joined before the model, so give the layers for "
              "entities in encoders"));
  }

  Shape NewShape() const {
    const int64_t size = ElementCount(input_);
    Shape shape = spec_.kind == LayerKind::kFlatten ? Shape{size} : spec_.shape;
    double given = 1;
    for (const int64_t each : shape) given *= static_cast<double>(std::abs(each));
    const auto rest = std::ranges::find(shape, -1);
    const auto values = static_cast<double>(size);
    if (rest == shape.end() ? given != values : std::fmod(values, given) != 0) {
      throw UsageError(fmt::format("gets {} values, which do not fill the shape [{}]", size,
                                   fmt::join(shape, ", ")));
    }
    if (rest != shape.end()) *rest = static_cast<int64_t>(values / given);
    return shape;
  }

  void Window() {
    if (input_.size() != 3) {
      throw UsageError(fmt::format(
          "needs an image, but gets {}; {}", InWords(input_),
          graph_.input().parts.size() < 2
              ? "use linear layers, or the preset \"mlp\""
              : "the parts of the observation are joined before the model, so give the layers for "
                "an image in encoders"));
    }
    if (spec_.kernel > std::min(input_[1], input_[2]) + (2 * int64_t{spec_.padding})) {
      throw UsageError(
          fmt::format("has kernel {}, but its input is only {} with padding {}; use a smaller "
                      "kernel, more padding or smaller strides before it",
                      spec_.kernel, ToString(input_), spec_.padding));
    }
    node_.settings = {{"stride", static_cast<double>(spec_.stride)},
                      {"padding", static_cast<double>(spec_.padding)}};
  }

  void Weights(const Shape& shape, float gain = std::numbers::sqrt2_v<float>) {
    const float bound = BoundFor(ElementCount({shape.begin() + 1, shape.end()}));
    Place(Tensor(name_ + ".weight", shape, gain, bound));
    Place(Tensor(name_ + ".bias", {shape[0]}, 0, bound));
  }

  void Norm(const Shape& shape) {
    const bool rms = spec_.kind == LayerKind::kRmsNorm;
    node_.settings["epsilon"] = rms ? double{std::numeric_limits<float>::epsilon()} : kNormEpsilon;
    Place({.slot = {.shape = shape}, .parts = {{name_ + ".weight"}}, .fill = 1});
    if (!rms) Place({.slot = {.shape = shape}, .parts = {{name_ + ".bias"}}});
  }

  // Named and initialised as torch.nn.MultiheadAttention is.
  int Attention() {
    if (!has_entities()) RefuseForEntities();
    const int64_t width = input_[1];
    if (width % spec_.outputs != 0) {
      throw UsageError(fmt::format(
          "has {} heads, which do not divide its {} features; put a linear layer before it whose "
          "size they divide",
          spec_.outputs, width));
    }
    const auto project = [&](int from, const std::string& stem, int64_t outputs, float bound) {
      return graph_.Add(
          {.operation = Operation::kLinear,
           .inputs = {from},
           .tensors = {graph_.Place(Tensor(stem + "weight", {outputs, width}, 1, bound)),
                       graph_.Place(Tensor(stem + "bias", {outputs}, 0, 0))}});
    };
    const float xavier = std::sqrt(1.5F) * BoundFor(width);
    const int projected = project(node_.inputs[0], name_ + ".in_proj_", 3 * width, xavier);
    return project(AppendSelfAttention(graph_, projected, spec_.outputs), name_ + ".out_proj.",
                   width, BoundFor(width));
  }

  // Named as in torch.nn.GRUCell and LSTMCell.
  void Cell() {
    RequireVector();
    const int64_t gates = int64_t{spec_.outputs} * (spec_.kind == LayerKind::kGru ? 3 : 4);
    const float bound = BoundFor(spec_.outputs);
    Place(Tensor(name_ + ".weight_ih", {gates, input_[0]}, 1, bound));
    Place(Tensor(name_ + ".weight_hh", {gates, spec_.outputs}, 1, bound));
    Place(Tensor(name_ + ".bias_ih", {gates}, 0, bound));
    Place(Tensor(name_ + ".bias_hh", {gates}, 0, bound));
  }

  Graph& graph_;
  Shape input_;
  const LayerSpec& spec_;
  std::string name_;
  Node node_;
};

// `place` is what comes before a layer's index, in errors.
int AppendList(Graph& graph, int from, std::span<const LayerSpec> layers, const LayerNames& names,
               const std::string& place) {
  for (size_t i = 0; i < layers.size(); ++i) {
    const LayerSpec& spec = layers[i];
    const std::string name =
        names.given.empty() ? names.prefix + std::to_string(i) : names.given[i];
    const std::string index = place + std::to_string(i);
    const std::string title =
        fmt::format("{} layer {} ({})", names.title, index, NameOf(spec.kind));
    if (spec.kind != LayerKind::kResidual) {
      try {
        from = LayerBuilder(graph, from, spec, name).Append();
      } catch (const UsageError& error) {
        const std::string_view problem = error.what();
        throw UsageError(title + std::string(problem.starts_with("it ") ? ": " : " ") +
                         error.what());
      }
      continue;
    }
    const int branch = AppendList(graph, from, spec.layers,
                                  {.prefix = name + ".", .title = names.title}, index + ".");
    if (graph.shape(branch) != graph.shape(from)) {
      throw UsageError(
          fmt::format("{} adds its input of {} to a result of {}; its layers must "
                      "keep the shape",
                      title, ToString(graph.shape(from)), ToString(graph.shape(branch))));
    }
    from = graph.Add({.operation = Operation::kAdd, .inputs = {from, branch}});
  }
  return from;
}

// Whether attention or a mean comes before any layer that takes an image or gives another shape.
// Empty if the list has none of either.
std::optional<bool> StartsWithEntities(std::span<const LayerSpec> layers) {
  for (const LayerSpec& layer : layers) {
    if (layer.kind == LayerKind::kAttention || layer.kind == LayerKind::kMean) return true;
    if (layer.kernel > 0 || layer.kind == LayerKind::kFlatten || layer.kind == LayerKind::kReshape)
      return false;
    if (const std::optional<bool> inner = StartsWithEntities(layer.layers)) return inner;
  }
  return std::nullopt;
}

}  // namespace

float BoundFor(int64_t fan_in) { return 1.0F / std::sqrt(static_cast<float>(fan_in)); }

int AppendLayers(Graph& graph, int from, std::span<const LayerSpec> layers,
                 const LayerNames& names) {
  // An observation of two dimensions comes as an image of one channel.
  const Shape shape = graph.shape(from);
  if (shape.size() == 3 && shape[0] == 1 && StartsWithEntities(layers).value_or(false))
    from = graph.Reshape(from, {shape[1], shape[2]});
  return AppendList(graph, from, layers, names, "");
}

int AppendEncoders(Graph& graph, const EncoderLayers& encoders, const std::string& prefix,
                   bool critic) {
  const auto hidden = [&](const InputPart& part) { return part.critic_only && !critic; };
  if (encoders.empty() && std::ranges::none_of(graph.input().parts, hidden)) return 0;
  std::vector<int> features;
  const int joined = graph.Flatten(0);
  int64_t start = 0;
  for (const InputPart& part : graph.input().parts) {
    if (hidden(part)) break;
    int node = graph.Slice(joined, start, ElementCount(part.shape));
    start += ElementCount(part.shape);
    if (const auto found = encoders.find(part.name); found != encoders.end()) {
      node = graph.Flatten(AppendLayers(graph, graph.Reshape(node, part.shape), found->second,
                                        {.prefix = prefix + "encoders." + part.name + ".",
                                         .title = "the encoder of " + Quoted(part.name) + ","}));
    }
    features.push_back(node);
  }
  return graph.Join(features);
}

int AppendHeads(Graph& graph, int from, std::span<const Head> heads, Parameter::Role role) {
  from = graph.Flatten(from);
  const int64_t features = graph.shape(from)[0];
  Parameter weight{.slot = {.shape = {0, features}}, .role = role, .bound = BoundFor(features)};
  Parameter bias{.slot = {.shape = {0}}, .role = role, .bound = weight.bound};
  for (const Head& head : heads) {
    weight.parts.push_back(
        {head.name + ".weight", head.outputs, head.role == HeadRole::kPolicy ? 0.01F : 1.0F});
    bias.parts.push_back({head.name + ".bias", head.outputs, 0.0F});
    weight.slot.shape[0] = bias.slot.shape[0] += head.outputs;
  }
  return graph.Add({.operation = Operation::kLinear,
                    .inputs = {from},
                    .tensors = {graph.Place(std::move(weight)), graph.Place(std::move(bias))}});
}

int AppendFreeHead(Graph& graph, const Head& head) {
  const int tensor = graph.Place(
      {.slot = {.shape = {head.outputs}}, .parts = {{head.name}}, .role = Parameter::kLogStd});
  return graph.Add({.operation = Operation::kTensor, .tensors = {tensor}});
}

}  // namespace hogpen
