// A YAML node that knows where it was written, read strictly and as people write it.
//
// Unlike yaml-cpp on its own: a repeated key or a second document is an error, `<<` merges work,
// keys ignore letter case, and `1e6`, `1_000_000` and `010` are the whole numbers they look like.
// Every function throws UsageError, starting with the place, on a value of the wrong form.
#ifndef HOGPEN_COMMON_CONFIG_YAML_VALUE_H_
#define HOGPEN_COMMON_CONFIG_YAML_VALUE_H_

#include <yaml-cpp/yaml.h>

#include <cstdint>
#include <string>
#include <vector>

namespace hogpen {

class YamlValue {
 public:
  struct Entry;

  // The one document in a file's text. Places are "<file>:<line>".
  static YamlValue ParseFile(std::string text, const std::string& file);
  // A value from the command line, for the key `path`. Its place is `place`, with no line.
  static YamlValue ParseArgument(const std::string& text, const std::string& place,
                                 const std::string& path);

  // The keys that lead here, joined by dots.
  const std::string& path() const { return path_; }
  std::string Place() const;
  [[noreturn]] void Refuse(const std::string& problem) const;
  // Refuses with `<path> must be <what>, not <this value>`.
  [[noreturn]] void Expected(const std::string& what, const std::string& advice = "") const;

  bool IsNull() const { return node_.IsNull(); }
  bool IsScalar() const { return node_.IsScalar(); }
  bool IsList() const { return node_.IsSequence(); }
  bool IsMap() const { return node_.IsMap(); }

  std::string Text() const;
  std::string Word() const;  // Text() in lower case.
  bool Bool() const;
  int64_t Integer(int64_t low, int64_t high) const;
  double Number(double low, double high) const;
  std::vector<YamlValue> Items() const;
  std::vector<Entry> Entries(bool keep_case = false) const;
  // As JSON on one line, which reads back as the same value. Keys keep their case. A scalar without
  // quotes is a number, a flag or null (also "None") if it looks like one. `.nan` becomes NaN,
  // and `.inf` a number that overflows: Python's json module reads both, a strict parser neither.
  std::string Json() const;

 private:
  YamlValue(const YAML::Node& node, std::string source, int line, std::string path);
  static YAML::Node ParseDocument(const std::string& text, const std::string& source, bool lines);

  YamlValue Child(const YAML::Node& node, const YAML::Node& at, std::string path) const;
  void Collect(std::vector<Entry>& entries, int& merges_left, bool keep_case) const;
  void EmitJson(YAML::Emitter& json, int depth) const;
  // Reads the scalar as a long double, which holds every int64_t exactly.
  long double Real(const std::string& what) const;

  YAML::Node node_;
  std::string source_;
  int line_;  // From 1; 0 where there are no lines.
  std::string path_;
};

struct YamlValue::Entry {
  std::string key;  // In lower case.
  YamlValue value;
};

std::string LowerCase(std::string text);

}  // namespace hogpen

#endif  // HOGPEN_COMMON_CONFIG_YAML_VALUE_H_
