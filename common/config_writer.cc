#include "common/config_writer.h"

#include <fmt/format.h>

#include "common/config_keys.h"

namespace hogpen {
namespace {

std::string DefaultOf(const Key& key) { return key.required ? "required" : key.write(Config{}); }

}  // namespace

std::string ToYaml(const Config& config) {
  std::string yaml;
  std::string previous;
  for (const Key& key : Keys()) {
    if (!key.applies(config)) continue;
    std::string indent;
    size_t start = 0;
    for (size_t dot = key.path.find('.'); dot != std::string::npos;
         dot = key.path.find('.', start)) {
      if (!previous.starts_with(key.path.substr(0, dot + 1))) {
        yaml += indent + key.path.substr(start, dot - start) + ":\n";
      }
      indent += "  ";
      start = dot + 1;
    }
    const std::string value = key.write(config);
    yaml += indent + key.path.substr(start) + (value.starts_with('\n') ? ":" : ": ") + value + "\n";
    previous = key.path;
  }
  return yaml;
}

std::string KeysAsText() {
  std::string text;
  for (const Key& key : Keys()) {
    text += fmt::format("{}: {}  ({})\n    {}\n", key.path, DefaultOf(key), key.accepts, key.help);
  }
  return text;
}

std::string KeysAsMarkdown() {
  std::string table = "| Key | Default | Values | Meaning |\n|---|---|---|---|\n";
  for (const Key& key : Keys()) {
    table +=
        fmt::format("| `{}` | {} | {} | {} |\n", key.path, DefaultOf(key), key.accepts, key.help);
  }
  return table;
}

}  // namespace hogpen
