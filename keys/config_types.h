// The kinds of value that a key can take: how each is read, written and described.
#ifndef HOGPEN_KEYS_CONFIG_TYPES_H_
#define HOGPEN_KEYS_CONFIG_TYPES_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/config/config.h"
#include "common/config/config_names.h"
#include "common/config/yaml_value.h"

namespace hogpen {

inline constexpr int kMaxWidth = 1 << 20;

template <typename T>
struct ValueType {
  std::string accepts;
  std::function<T(const YamlValue&)> read;
  std::function<std::string(const T&)> write;  // As YAML that `read` turns back into the value.
  std::string schema;                          // JSON Schema.
};

ValueType<bool> Flag();
ValueType<int> Int(int low, int high);
ValueType<double> Real(double low, double high);
// These three take units too: see keys/units.h.
ValueType<int64_t> Count(int64_t low);
ValueType<int> Count(int low, int high);
ValueType<double> Seconds(double low, double high);

ValueType<std::string> Text(std::string accepts);
ValueType<std::vector<int64_t>> InputShape();
ValueType<std::vector<std::string>> Texts(const std::string& what);
// These two are kept as JSON.
ValueType<std::string> KeywordArguments();
ValueType<std::string> WrapperList();
ValueType<DeviceSetting> DeviceName();

// The index of the value among `names`.
size_t ReadChoice(const YamlValue& value, const Names& names);
std::string ListChoices(const Names& names);
std::string ChoiceSchema(const Names& names);
std::string OrSchema(const std::string& word, const std::string& schema);

template <typename Enum>
ValueType<Enum> Choice() {
  return {
      ListChoices(NamesOf(Enum{})),
      [](const YamlValue& value) { return static_cast<Enum>(ReadChoice(value, NamesOf(Enum{}))); },
      [](const Enum& value) { return NameOf(value); }, ChoiceSchema(NamesOf(Enum{}))};
}

// `type`, or `word` ("auto", "none") for an empty optional. YAML's null means the same.
template <typename T>
ValueType<std::optional<T>> Or(const std::string& word, const ValueType<T>& type) {
  return {type.accepts + "; or " + word,
          [=](const YamlValue& value) -> std::optional<T> {
            if (value.IsNull() || (value.IsScalar() && value.Word() == word)) return std::nullopt;
            return type.read(value);
          },
          [=](const std::optional<T>& value) { return value ? type.write(*value) : word; },
          OrSchema(word, type.schema)};
}

}  // namespace hogpen

#endif  // HOGPEN_KEYS_CONFIG_TYPES_H_
