#include "keys/config_types.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <utility>

#include "common/suggestion.h"
#include "keys/schema_parts.h"
#include "keys/units.h"

namespace hogpen {
namespace {

constexpr int64_t kMaxCount = 1'000'000'000'000'000;

void EmitText(YAML::Emitter& emitter, const std::string& text) {
  // At the start of an override the first two would mark a document. The last is refused unquoted.
  if (text.starts_with("---") || text.starts_with("...") ||
      text.find("\u00a0") != std::string::npos) {
    emitter << YAML::DoubleQuoted;
  }
  emitter << text;
}

std::string WriteText(const std::string& text) {
  YAML::Emitter emitter;
  EmitText(emitter, text);
  return emitter.c_str();
}

}  // namespace

ValueType<bool> Flag() {
  return {"true, false", &YamlValue::Bool, [](bool value) { return fmt::to_string(value); },
          Typed({"boolean"}).dump()};
}

ValueType<int> Int(int low, int high) {
  return {low == high ? fmt::to_string(low) : fmt::format("{} to {}", low, high),
          [=](const YamlValue& value) { return static_cast<int>(ReadSize(value, low, high)); },
          [](int value) { return fmt::to_string(value); }, NumberSchema(low, high).dump()};
}

ValueType<int64_t> Count(int64_t low) {
  return {fmt::format("{} to 1e15", low),
          [=](const YamlValue& value) { return ReadCount(value, low, kMaxCount); },
          [](int64_t value) { return fmt::to_string(value); },
          NumberSchema(low, kMaxCount, CountPattern()).dump()};
}

ValueType<int> Count(int low, int high) {
  ValueType<int> type = Int(low, high);
  type.read = [=](const YamlValue& value) { return static_cast<int>(ReadCount(value, low, high)); };
  type.schema = NumberSchema(low, high, CountPattern()).dump();
  return type;
}

ValueType<double> Real(double low, double high) {
  return {fmt::format("{:g} to {:g}", low, high),
          [=](const YamlValue& value) { return value.Number(low, high); },
          [](double value) {
            // YAML 1.1 readers such as PyYAML take "1e-08" for text, and "1.0e-08" for a number.
            std::string text = fmt::to_string(value);
            const size_t exponent = text.find('e');
            if (exponent != std::string::npos && text.find('.') == std::string::npos) {
              text.insert(exponent, ".0");
            }
            return text;
          },
          NumberSchema(low, high).dump()};
}

ValueType<double> Seconds(double low, double high) {
  ValueType<double> type = Real(low, high);
  type.read = [=](const YamlValue& value) { return ReadSeconds(value, low, high); };
  type.schema = NumberSchema(low, high, SecondsPattern()).dump();
  return type;
}

ValueType<std::string> Text(std::string accepts) {
  return {std::move(accepts), &YamlValue::Text, WriteText, Typed({"string", "number"}).dump()};
}

ValueType<std::vector<int64_t>> InputShape() {
  return {
      "[features] or [channels, height, width]",
      [](const YamlValue& value) {
        std::vector<int64_t> shape;
        for (const YamlValue& size : value.Items()) shape.push_back(ReadSize(size, 1, kMaxWidth));
        if (shape.size() != 1 && shape.size() != 3) {
          value.Refuse(value.path() + " must be [features] or [channels, height, width]");
        }
        return shape;
      },
      [](const std::vector<int64_t>& shape) { return fmt::format("{}", shape); },
      Typed({"array"}, {{"minItems", 1}, {"maxItems", 3}, {"items", NumberSchema(1, kMaxWidth)}})
          .dump()};
}

ValueType<std::vector<std::string>> Texts(const std::string& what) {
  return {what + ", or a list of them",
          [](const YamlValue& value) {
            std::vector<std::string> texts;
            for (const YamlValue& item : value.IsList() ? value.Items() : std::vector{value}) {
              texts.push_back(item.Text());
            }
            return texts;
          },
          [](const std::vector<std::string>& texts) {
            YAML::Emitter emitter;
            emitter << YAML::Flow << YAML::BeginSeq;
            for (const std::string& text : texts) EmitText(emitter, text);
            emitter << YAML::EndSeq;
            return std::string(emitter.c_str());
          },
          Typed({"string", "array"}, {{"items", Typed({"string"})}}).dump()};
}

ValueType<std::string> KeywordArguments() {
  return {"a map",
          [](const YamlValue& value) -> std::string {
            if (value.IsNull()) return "{}";
            if (!value.IsMap()) value.Expected("a map such as {is_slippery: false}");
            return value.Json();
          },
          std::identity(), Typed({"object", "null"}).dump()};
}

ValueType<std::string> WrapperList() {
  return {"a list of names, each alone or with a map",
          [](const YamlValue& value) -> std::string {
            if (value.IsNull()) return "[]";
            for (const YamlValue& item : value.Items()) {
              if (item.Json().starts_with('"')) continue;
              if (!item.IsMap() || item.Entries().size() != 1) {
                item.Refuse(
                    "each wrapper is a name, or a name with its arguments, as in "
                    "\"- TimeLimit: {max_episode_steps: 100}\"");
              }
              KeywordArguments().read(item.Entries().front().value);
            }
            return value.Json();
          },
          std::identity(),
          Typed({"array", "null"}, {{"items", Typed({"string", "object"}, {{"maxProperties", 1}})}})
              .dump()};
}

ValueType<DeviceSetting> DeviceName() {
  return {
      "cpu, cuda, cuda:N",
      [](const YamlValue& value) -> DeviceSetting {
        const std::string word = value.Word();
        if (word == "cpu" || word == "cuda") return {.gpu = word == "cuda"};
        if (word.starts_with("cuda:")) {
          int index = 0;
          const char* const last = word.data() + word.size();
          const auto [end, error] = std::from_chars(word.data() + 5, last, index);
          if (error == std::errc() && end == last && index >= 0) return {true, index};
        }
        value.Expected("cpu, cuda, cuda:N or auto",
                       word.starts_with("gpu") ? "did you mean \"cuda\"?" : "");
      },
      [](const DeviceSetting& device) { return NameOf(device); },
      Typed({"string"}, {{"pattern", "^(cpu|cuda(:[0-9]+)?)$"}, {"examples", Names{"cpu", "cuda"}}})
          .dump()};
}

size_t ReadChoice(const YamlValue& value, const Names& names) {
  const std::string word = value.IsScalar() ? value.Word() : "";
  const auto found = std::ranges::find(names, word);
  if (found == names.end()) {
    value.Expected("one of " + ListChoices(names),
                   Closest(word, names) ? Suggest(word, names) : "");
  }
  return found - names.begin();
}

std::string ChoiceSchema(const Names& names) { return Json{{"enum", names}}.dump(); }

std::string OrSchema(const std::string& word, const std::string& schema) {
  return AnyOf({Json::parse(schema), Json{{"enum", Json::array({word, nullptr})}}}).dump();
}

std::string ListChoices(const Names& names) { return fmt::format("{}", fmt::join(names, ", ")); }

}  // namespace hogpen
