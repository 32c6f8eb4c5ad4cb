#include "common/config/yaml_value.h"

#include <fmt/format.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <regex>
#include <set>
#include <sstream>
#include <utility>

#include "common/config/text_encoding.h"
#include "common/error.h"
#include "common/suggestion.h"

namespace hogpen {
namespace {

// Aliases can make a small file describe a huge or endless tree.
constexpr int kMaxMerges = 64;
constexpr size_t kMaxItems = 1000;
constexpr int kMaxJsonDepth = 32;
constexpr size_t kMaxJsonBytes = 64 << 10;

// The JSON is read back as YAML, where a key has 1024 characters at most.
constexpr size_t kMaxJsonKeyBytes = 1000;

std::string PlaceOf(const std::string& source, int line) {
  return line > 0 ? fmt::format("{}:{}", source, line) : source;
}

// Notes where a document's content starts.
class ContentFinder : public YAML::EventHandler {
 public:
  int line() const { return line_; }  // From 1; 0 if the document was empty.

  void OnDocumentStart(const YAML::Mark& /*mark*/) override { line_ = 0; }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override { Found(mark); }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {
    Found(mark);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/,
                       YAML::anchor_t /*anchor*/, YAML::EmitterStyle::value /*style*/) override {
    Found(mark);
  }
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {
    Found(mark);
  }
  void OnMapEnd() override {}

 private:
  void Found(const YAML::Mark& mark) {
    if (line_ == 0) line_ = mark.line + 1;
  }

  int line_ = 0;
};

// These come with pasted text, and yaml-cpp's own errors for them do not name the cause.
void RefusePastedMarks(const std::string& text, const std::string& file) {
  std::istringstream lines(text);
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    line = line.substr(0, line.find('#'));
    if (line.starts_with("```")) {
      throw UsageError(PlaceOf(file, number) + ": this line is a Markdown code fence; remove it");
    }
    const size_t content = line.find_first_not_of(" \t\r");
    if (content != std::string::npos && line.find('\t') < content) {
      throw UsageError(PlaceOf(file, number) + ": this line is indented with a tab; use spaces");
    }
    if (line.find("\u00a0") < line.find_first_of("\"'")) {
      throw UsageError(PlaceOf(file, number) + ": this line has a no-break space; use a plain one");
    }
  }
}

std::optional<bool> ReadFlag(const std::string& word) {
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

// YAML's flow style with every text in double quotes is JSON. Unlike a JSON library, the emitter
// also writes a number that no double holds.
void EmitJsonText(YAML::Emitter& json, const std::string& text) {
  json << YAML::EscapeAsJson << YAML::DoubleQuoted << text;
}

bool IsQuoted(const YAML::Node& scalar) {
  return scalar.Tag() == "!" || scalar.Tag() == "tag:yaml.org,2002:str";
}

// Whether a map, or one that it merges in, has `key` without quotes. Its merges must be sound.
bool HasBareKey(const YAML::Node& node, const std::string& key) {
  if (node.IsSequence()) {
    return std::any_of(node.begin(), node.end(),
                       [&](const YAML::Node& map) { return HasBareKey(map, key); });
  }
  for (const auto& pair : node) {
    if (pair.first.Scalar() == key) return !IsQuoted(pair.first);
  }
  return node["<<"].IsDefined() && HasBareKey(node["<<"], key);
}

// 0x1F, 0o17 or 0b101, in decimal.
std::optional<std::string> JsonRadixNumber(const std::string& word, const YamlValue& value) {
  static const std::regex kNumber("(?:\\+|(-))?0(?:x([0-9a-f]+)|o([0-7]+)|b([01]+))");
  std::smatch parts;
  if (!std::regex_match(word, parts, kNumber)) return std::nullopt;
  const std::string digits = parts.str(2) + parts.str(3) + parts.str(4);
  int base = 2;
  if (parts[2].matched) base = 16;
  if (parts[3].matched) base = 8;
  uint64_t number = 0;
  if (std::from_chars(digits.data(), digits.data() + digits.size(), number, base).ec !=
      std::errc()) {
    value.Expected("a number of 64 bits at most",
                   "write it in decimal, or in quotes if it is text");
  }
  return (number == 0 ? "" : parts.str(1)) + std::to_string(number);
}

// The number that the scalar spells, if any, digit for digit. A fraction is written so that
// YAML 1.1 takes it for one too.
std::optional<std::string> JsonNumber(const YamlValue& value) {
  std::string word = value.Word();
  // Python's json module spells them so, in a configuration that it writes and in what it reads.
  if (word == ".nan" || value.Text() == "NaN") return "NaN";
  if (value.Text() == "Infinity") word = ".inf";
  if (value.Text() == "-Infinity") word = "-.inf";
  constexpr size_t kLongest = 100;  // std::regex recurses for each character.
  if (word.size() > kLongest || word.starts_with('_')) return std::nullopt;
  std::erase(word, '_');
  static const std::regex kNumber(
      R"((?:\+|(-))?(?:(\.inf)|(?=\.?\d)0*(\d*)(\.\d*)?(?:e([-+]?)(\d+))?))");
  std::smatch parts;
  if (!std::regex_match(word, parts, kNumber)) return JsonRadixNumber(word, value);
  std::string json = parts.str(1);
  if (parts[2].matched) return json + "1.0e+999";  // JSON has no word for infinity.
  json += parts.length(3) > 0 ? parts.str(3) : "0";
  if (parts[4].matched || parts[6].matched) json += parts.length(4) > 1 ? parts.str(4) : ".0";
  if (parts[6].matched) json += (parts[5] == "-" ? "e-" : "e+") + parts.str(6);
  return json;
}

}  // namespace

std::string LowerCase(std::string text) {
  for (char& c : text) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return text;
}

YamlValue::YamlValue(const YAML::Node& node, std::string source, int line, std::string path)
    : node_(node), source_(std::move(source)), line_(line), path_(std::move(path)) {}

YAML::Node YamlValue::ParseDocument(const std::string& text, const std::string& source,
                                    bool lines) {
  const auto error = [&](int line, const std::string& problem) {
    return UsageError(PlaceOf(source, lines ? line : 0) + ": " + problem);
  };
  try {
    // YAML::LoadAll never returns on a stray comma, where it finds empty documents without end.
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    ContentFinder content;
    for (int count = 1; parser.HandleNextDocument(content); ++count) {
      if (count > 1 && content.line() > 0) {
        throw error(content.line(), "a second YAML document starts here; give only one");
      }
      if (count > 8) throw error(0, "not valid YAML: a stray comma or too many \"---\" lines");
    }
    return YAML::Load(text);
  } catch (const YAML::DeepRecursion& deep) {
    throw error(deep.mark.line + 1, "lists and maps are nested too deeply");
  } catch (const YAML::Exception& invalid) {
    throw error(invalid.mark.line + 1, "not valid YAML: " + Quoted(invalid.msg));
  }
}

YamlValue YamlValue::ParseFile(std::string text, const std::string& file) {
  text = ToUtf8(text, file);
  // YAML takes a lone CR for a line break, but yaml-cpp does not.
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  RefusePastedMarks(text, file);
  return {ParseDocument(text, file, true), file, 1, ""};
}

YamlValue YamlValue::ParseArgument(const std::string& text, const std::string& place,
                                   const std::string& path) {
  return {ParseDocument(text, place, false), place, 0, path};
}

YamlValue YamlValue::Child(const YAML::Node& node, const YAML::Node& at, std::string path) const {
  return {node, source_, line_ > 0 ? std::max(at.Mark().line + 1, 1) : 0, std::move(path)};
}

std::string YamlValue::Place() const { return PlaceOf(source_, line_); }

void YamlValue::Refuse(const std::string& problem) const {
  throw UsageError(Place() + ": " + problem);
}

void YamlValue::Expected(const std::string& what, const std::string& advice) const {
  std::string found = "empty";
  if (IsScalar()) found = Quoted(node_.Scalar());
  if (IsList()) found = "a list";
  if (IsMap()) found = "a map";
  Refuse(fmt::format("{} must be {}, not {}{}{}", path_.empty() ? "the file" : path_, what, found,
                     advice.empty() ? "" : "; ", advice));
}

std::string YamlValue::Text() const {
  if (!IsScalar()) Expected("a single value");
  return node_.Scalar();
}

std::string YamlValue::Word() const { return LowerCase(Text()); }

bool YamlValue::Bool() const {
  if (const std::optional<bool> flag = ReadFlag(IsScalar() ? Word() : "")) return *flag;
  Expected("true or false");
}

long double YamlValue::Real(const std::string& what) const {
  if (!IsScalar()) Expected(what);
  std::string digits = node_.Scalar();
  if (digits.find(',') != std::string::npos) {
    Expected(what, "write a decimal point as \".\" and group digits with \"_\"");
  }
  std::erase(digits, '_');
  if (digits.starts_with('+')) digits.erase(0, 1);
  long double value = 0;
  const char* const last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, value);
  if (error != std::errc() || end != last || !std::isfinite(value)) Expected(what);
  return value;
}

int64_t YamlValue::Integer(int64_t low, int64_t high) const {
  const std::string what = fmt::format("a whole number from {} to {}", low, high);
  const long double value = Real(what);
  if (value != std::floor(value) || value < low || value > high) Expected(what);
  return static_cast<int64_t>(value);
}

double YamlValue::Number(double low, double high) const {
  const std::string what = fmt::format("a number from {:g} to {:g}", low, high);
  const auto value = static_cast<double>(Real(what));
  if (value < low || value > high) Expected(what);
  return value;
}

std::vector<YamlValue> YamlValue::Items() const {
  if (!IsList()) Expected("a list");
  if (node_.size() > kMaxItems) Refuse(fmt::format("a list may have {} items at most", kMaxItems));
  std::vector<YamlValue> items;
  for (const YAML::Node& item : node_) items.push_back(Child(item, item, path_));
  return items;
}

std::vector<YamlValue::Entry> YamlValue::Entries(bool keep_case) const {
  std::vector<Entry> entries;
  int merges_left = kMaxMerges;
  Collect(entries, merges_left, keep_case);
  return entries;
}

std::string YamlValue::Json() const {
  YAML::Emitter json;
  EmitJson(json, 0);
  return json.c_str();
}

void YamlValue::EmitJson(YAML::Emitter& json, int depth) const {
  if (depth > kMaxJsonDepth) {
    Refuse(fmt::format("this value contains itself, or is nested over {} deep", kMaxJsonDepth));
  }
  const bool quoted = IsScalar() && IsQuoted(node_);
  if (IsList()) {
    // The second is PyYAML's. envs/gym/worker/arguments.py reads what they become.
    const bool tuple = node_.Tag() == "!tuple" || node_.Tag() == "tag:yaml.org,2002:python/tuple";
    if (tuple) EmitJsonText(json << YAML::Flow << YAML::BeginMap, "!tuple");
    json << YAML::Flow << YAML::BeginSeq;
    for (const YamlValue& item : Items()) item.EmitJson(json, depth + 1);
    json << YAML::EndSeq;
    if (tuple) json << YAML::EndMap;
  } else if (IsMap()) {
    const std::vector<Entry> entries = Entries(/*keep_case=*/true);
    json << YAML::Flow << YAML::BeginMap;
    std::set<std::string> numbers;
    for (const auto& [key, value] : entries) {
      YAML::Emitter name;
      EmitJsonText(name, key);
      if (name.size() > kMaxJsonKeyBytes) {
        value.Refuse(fmt::format("this key is over {} bytes, quotes and escapes included",
                                 kMaxJsonKeyBytes));
      }
      const std::optional<std::string> number =
          HasBareKey(node_, key) ? JsonNumber(Child(YAML::Node(key), node_, path_)) : std::nullopt;
      if (!number || *number == "NaN") {
        EmitJsonText(json, key);
      } else if (numbers.insert(*number).second) {
        json << *number;
      } else {
        value.Refuse(fmt::format("the key {} is given twice; keep one", *number));
      }
      value.EmitJson(json, depth + 1);
    }
    json << YAML::EndMap;
  } else if (IsNull() || (!quoted && Text() == "None")) {
    json << YAML::LowerNull << YAML::Null;
  } else if (const std::optional<bool> flag = quoted ? std::nullopt : ReadFlag(Word())) {
    json << *flag;
  } else if (const std::optional<std::string> number = quoted ? std::nullopt : JsonNumber(*this)) {
    json << *number;
  } else {
    EmitJsonText(json, Text());
  }
  if (json.size() > kMaxJsonBytes) {
    Refuse(fmt::format("this value is over {} KiB with its aliases expanded", kMaxJsonBytes >> 10));
  }
}

// A map's own keys come first, then those of its merges in order. The first of a name wins.
void YamlValue::Collect(std::vector<Entry>& entries, int& merges_left, bool keep_case) const {
  if (!IsMap()) Expected("a map of keys and values (\"key: value\", with the space)");
  if (node_.size() > kMaxItems) Refuse(fmt::format("a map may have {} keys at most", kMaxItems));
  std::set<std::string> own;
  std::vector<YamlValue> merges;
  for (const auto& pair : node_) {
    if (!pair.first.IsScalar()) Child(pair.first, pair.first, "a key").Expected("a word");
    const std::string key = keep_case ? pair.first.Scalar() : LowerCase(pair.first.Scalar());
    const std::string path = path_.empty() ? key : path_ + "." + key;
    const YamlValue value = Child(pair.second, pair.first, key == "<<" ? path_ : path);
    if (!own.insert(key).second) value.Refuse(Quoted(path) + " is given twice; keep one");
    if (key == "<<") {
      merges = value.IsList() ? value.Items() : std::vector{value};
    } else if (std::ranges::count(entries, key, &Entry::key) == 0) {
      if (entries.size() == kMaxItems) Refuse("this map merges in too many keys");
      entries.push_back({key, value});
    }
  }
  for (const YamlValue& merge : merges) {
    if (--merges_left < 0) {
      Refuse(fmt::format("\"<<\" merges form a cycle, or one map has over {}", kMaxMerges));
    }
    merge.Collect(entries, merges_left, keep_case);
  }
}

}  // namespace hogpen
