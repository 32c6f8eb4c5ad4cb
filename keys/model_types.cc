#include "keys/model_types.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "common/suggestion.h"
#include "keys/schema_parts.h"
#include "keys/units.h"

namespace hogpen {
namespace {

constexpr int kMaxKernel = 1024;
constexpr double kMaxDropout = 0.99;

enum class Sizes : uint8_t { kNone, kNumber, kConv, kPool, kLayers, kHeads, kShape, kRate };

Sizes SizesOf(LayerKind kind) {
  switch (kind) {
    case LayerKind::kLinear:
    case LayerKind::kGroupNorm:
    case LayerKind::kGru:
    case LayerKind::kLstm:
    case LayerKind::kMinGru:
      return Sizes::kNumber;
    case LayerKind::kConv:
      return Sizes::kConv;
    case LayerKind::kMaxPool:
    case LayerKind::kAvgPool:
      return Sizes::kPool;
    case LayerKind::kResidual:
      return Sizes::kLayers;
    case LayerKind::kAttention:
      return Sizes::kHeads;
    case LayerKind::kReshape:
      return Sizes::kShape;
    case LayerKind::kDropout:
      return Sizes::kRate;
    default:
      return Sizes::kNone;
  }
}

Json LayersSchema() {
  const Json width = NumberSchema(1, kMaxWidth);
  Json window = {{"kernel", NumberSchema(1, kMaxKernel)},
                 {"stride", NumberSchema(1, kMaxKernel)},
                 {"padding", NumberSchema(0, kMaxKernel)}};
  const Json pool = AnyOf({window["kernel"], MapSchema(window, "required", Names{"kernel"})});
  window["channels"] = width;
  // In the order of Sizes.
  const std::vector<Json> schemas = {
      nullptr,
      width,
      MapSchema(window, "required", Names{"channels", "kernel"}),
      pool,
      Typed({"array"}),
      MapSchema({{"heads", width}}, "required", Names{"heads"}),
      Typed({"array"}, {{"items", NumberSchema(-1, kMaxWidth)}, {"minItems", 1}, {"maxItems", 3}}),
      NumberSchema(0.0, kMaxDropout)};
  Names bare;
  Json sized;
  int kind = 0;
  for (const std::string& name : NamesOf(LayerKind{})) {
    const Json& schema = schemas[static_cast<size_t>(SizesOf(static_cast<LayerKind>(kind++)))];
    if (schema.is_null()) {
      bare.push_back(name);
    } else {
      sized[name] = schema;
    }
  }
  const Json layer = AnyOf({Json::parse(ChoiceSchema(bare)), MapSchema(sized, "maxProperties", 1)});
  return Typed({"array"}, {{"items", layer}});
}

// A pool's stride is its kernel, unless it is given.
LayerSpec ReadWindow(LayerKind kind, const YamlValue& value) {
  const bool conv = kind == LayerKind::kConv;
  LayerSpec layer{.kind = kind, .stride = conv ? 1 : 0};
  Names keys = {"kernel", "stride", "padding"};
  if (conv) keys.insert(keys.begin(), "channels");
  const std::string example = conv ? "{channels: 32, kernel: 3}" : "{kernel: 3, stride: 2}";
  if (!conv && value.IsScalar()) {
    layer.kernel = layer.stride = ReadSize(value, 1, kMaxKernel);
    return layer;
  }
  if (!value.IsMap()) value.Expected("a map such as " + example);
  for (const auto& [key, item] : value.Entries()) {
    if (key == "channels" && conv) {
      layer.outputs = ReadSize(item, 1, kMaxWidth);
    } else if (key == "kernel") {
      layer.kernel = ReadSize(item, 1, kMaxKernel);
    } else if (key == "stride") {
      layer.stride = ReadSize(item, 1, kMaxKernel);
    } else if (key == "padding") {
      layer.padding = ReadSize(item, 0, kMaxKernel);
    } else {
      item.Refuse(
          fmt::format("unknown key {} in a {}; {}", Quoted(key), NameOf(kind), Suggest(key, keys)));
    }
  }
  if ((conv && layer.outputs == 0) || layer.kernel == 0) {
    value.Refuse(fmt::format("a {0} needs {1}, as in {0}: {2}", NameOf(kind),
                             conv ? "channels and kernel" : "a kernel", example));
  }
  if (layer.stride == 0) layer.stride = layer.kernel;
  return layer;
}

LayerSpec ReadAttention(const YamlValue& value) {
  if (!value.IsMap() || value.Entries().empty()) value.Expected("a map such as {heads: 4}");
  LayerSpec layer{.kind = LayerKind::kAttention};
  for (const auto& [key, item] : value.Entries()) {
    if (key != "heads") {
      item.Refuse(fmt::format("unknown key {} in an attention; {}", Quoted(key),
                              Suggest(key, Names{"heads"})));
    }
    layer.outputs = static_cast<int>(ReadSize(item, 1, kMaxWidth));
  }
  return layer;
}

LayerSpec ReadReshape(const YamlValue& value) {
  if (!value.IsList()) value.Expected("a list of sizes, such as [8, 4] for 8 entities");
  LayerSpec layer{.kind = LayerKind::kReshape};
  for (const YamlValue& item : value.Items()) layer.shape.push_back(ReadSize(item, -1, kMaxWidth));
  if (layer.shape.empty() || layer.shape.size() > 3 || std::ranges::count(layer.shape, 0) > 0 ||
      std::ranges::count(layer.shape, -1) > 1) {
    value.Refuse("reshape needs one to three positive sizes, of which one may be -1 for the rest");
  }
  return layer;
}

const char* ExampleSizes(LayerKind kind) {
  switch (SizesOf(kind)) {
    case Sizes::kConv:
      return "{channels: 32, kernel: 3}";
    case Sizes::kHeads:
      return "{heads: 4}";
    case Sizes::kShape:
      return "[8, 4]";
    case Sizes::kRate:
      return "0.1";
    default:
      return SizesOf(kind) == Sizes::kPool || kind == LayerKind::kGroupNorm ? "2" : "64";
  }
}

std::vector<LayerSpec> ReadLayers(const YamlValue& value);

// A layer is a bare name, or a map from one name to its sizes.
LayerSpec ReadLayer(const YamlValue& value) {
  const std::vector<YamlValue::Entry> entries =
      value.IsMap() ? value.Entries() : std::vector<YamlValue::Entry>{{value.Word(), value}};
  if (entries.size() != 1) {
    value.Refuse("each item of model is one layer; start each with \"- \", and indent its sizes");
  }
  const auto& [name, given] = entries.front();
  const Names names = NamesOf(LayerKind{});
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    const bool cramped = name.find(':') != std::string::npos;
    value.Refuse(fmt::format("unknown layer {}; {}", Quoted(name),
                             cramped ? "put a space after the colon" : Suggest(name, names)));
  }
  const auto kind = static_cast<LayerKind>(found - names.begin());
  const Sizes sizes = SizesOf(kind);
  const bool has_sizes = value.IsMap() && !given.IsNull();
  if (sizes == Sizes::kNone) {
    if (has_sizes) value.Refuse(fmt::format("{0} takes no sizes; write just \"- {0}\"", name));
    return {.kind = kind};
  }
  if (sizes == Sizes::kLayers) {
    if (!has_sizes || !given.IsList() || given.Items().empty()) {
      value.Refuse("residual needs a list of layers, as in \"residual: [{linear: 64}, relu]\"");
    }
    return {.kind = kind, .layers = ReadLayers(given)};
  }
  if (!has_sizes)
    value.Refuse(fmt::format("{0} needs sizes, as in \"{0}: {1}\"", name, ExampleSizes(kind)));
  if (sizes == Sizes::kHeads) return ReadAttention(given);
  if (sizes == Sizes::kShape) return ReadReshape(given);
  if (sizes == Sizes::kRate) return {.kind = kind, .rate = given.Number(0, kMaxDropout)};
  if (sizes != Sizes::kNumber) return ReadWindow(kind, given);
  return {.kind = kind, .outputs = static_cast<int>(ReadSize(given, 1, kMaxWidth))};
}

std::vector<LayerSpec> ReadLayers(const YamlValue& value) {
  std::vector<LayerSpec> layers;
  for (const YamlValue& item : value.Items()) layers.push_back(ReadLayer(item));
  return layers;
}

std::string WriteOnOneLine(const std::vector<LayerSpec>& layers);

std::string WriteLayer(const LayerSpec& layer) {
  const std::string window =
      fmt::format("kernel: {}, stride: {}, padding: {}", layer.kernel, layer.stride, layer.padding);
  switch (SizesOf(layer.kind)) {
    case Sizes::kNumber:
      return fmt::format("{}: {}", NameOf(layer.kind), layer.outputs);
    case Sizes::kConv:
      return fmt::format("conv: {{channels: {}, {}}}", layer.outputs, window);
    case Sizes::kPool:
      return fmt::format("{}: {{{}}}", NameOf(layer.kind), window);
    case Sizes::kLayers:
      return "residual: " + WriteOnOneLine(layer.layers);
    case Sizes::kHeads:
      return fmt::format("attention: {{heads: {}}}", layer.outputs);
    case Sizes::kShape:
      return fmt::format("reshape: [{}]", fmt::join(layer.shape, ", "));
    case Sizes::kRate:
      return fmt::format("dropout: {}", layer.rate);
    case Sizes::kNone:
      break;
  }
  return NameOf(layer.kind);
}

std::string WriteOnOneLine(const std::vector<LayerSpec>& layers) {
  Names items;
  for (const LayerSpec& layer : layers) {
    const std::string text = WriteLayer(layer);
    items.push_back(SizesOf(layer.kind) == Sizes::kNone ? text : "{" + text + "}");
  }
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::string DoubleQuoted(const std::string& text) {
  YAML::Emitter emitter;
  emitter << YAML::DoubleQuoted << text;
  return emitter.c_str();
}

ModelSetting ReadModelFileSetting(const YamlValue& value) {
  ModelSetting model;
  for (const auto& [key, item] : value.Entries()) {
    if (key == "file") {
      model.file = item.Text();
    } else if (key == "append_head") {
      model.append_head = Or("auto", Flag()).read(item);
    } else {
      const bool layer = std::ranges::count(NamesOf(LayerKind{}), key) > 0;
      item.Refuse(fmt::format(
          "unknown key {} in model; {}", Quoted(key),
          layer ? "start each layer with \"- \"" : Suggest(key, Names{"file", "append_head"})));
    }
  }
  if (model.file.empty()) value.Refuse("model needs a file, as in model: {file: policy.pt}");
  return model;
}

LayersSetting ReadPresetOrLayers(const YamlValue& value, const char* expected) {
  if (value.IsScalar() && !value.Word().empty()) return {.preset = value.Word()};
  if (!value.IsList()) value.Expected(expected);
  return {.layers = ReadLayers(value)};
}

}  // namespace

ValueType<ModelSetting> ModelLayers() {
  const Json file = MapSchema(
      {{"file", Typed({"string"})}, {"append_head", Json::parse(Or("auto", Flag()).schema)}},
      "required", Names{"file"});
  return {
      "tiny_conv, small_conv, atari, impala, residual_conv, mlp, mlp_tanh, mlp_wide, residual, "
      "residual_small, a list of layers, {file: PATH, append_head: auto}",
      [](const YamlValue& value) -> ModelSetting {
        if (value.IsMap()) return ReadModelFileSetting(value);
        const LayersSetting read =
            ReadPresetOrLayers(value, "a preset's name, a list of layers or {file: PATH}");
        return {.preset = read.preset, .layers = read.layers};
      },
      [](const ModelSetting& model) {
        if (!model.preset.empty()) return Text("").write(model.preset);
        if (!model.file.empty()) {
          return fmt::format("{{file: {}, append_head: {}}}", DoubleQuoted(model.file),
                             Or("auto", Flag()).write(model.append_head));
        }
        std::string text;
        for (const LayerSpec& layer : model.layers) text += "\n  - " + WriteLayer(layer);
        return text.empty() ? "[]" : text;
      },
      AnyOf({Typed({"string"}), LayersSchema(), file}).dump()};
}

ValueType<EncoderSettings> Encoders() {
  return {"a map from keys to presets or lists of layers",
          [](const YamlValue& value) {
            EncoderSettings encoders;
            if (value.IsNull()) return encoders;
            if (!value.IsMap()) value.Expected("a map such as {image: small_conv}");
            for (const auto& [key, item] : value.Entries()) {
              encoders[key] = ReadPresetOrLayers(item, "a preset's name or a list of layers");
            }
            return encoders;
          },
          [](const EncoderSettings& encoders) {
            Names items;
            for (const auto& [key, encoder] : encoders) {
              items.push_back(DoubleQuoted(key) + ": " +
                              (encoder.preset.empty() ? WriteOnOneLine(encoder.layers)
                                                      : DoubleQuoted(encoder.preset)));
            }
            return fmt::format("{{{}}}", fmt::join(items, ", "));
          },
          Typed({"object", "null"},
                {{"additionalProperties", AnyOf({Typed({"string"}), LayersSchema()})}})
              .dump()};
}

}  // namespace hogpen
