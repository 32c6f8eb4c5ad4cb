// Any text is refused as bad usage, or is a configuration that reads back unchanged.
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "common/error.h"
#include "keys/config_reader.h"
#include "keys/config_writer.h"

namespace hogpen {
namespace {

void Try(const std::string& text, const std::vector<std::string>& overrides) {
  std::string yaml;
  try {
    yaml = ToYaml(ParseConfig(text, "fuzz", overrides));
  } catch (const UsageError&) {
    return;
  }
  if (ToYaml(ParseConfig(yaml, "written", {})) != yaml) throw std::logic_error("changed:\n" + yaml);
}

}  // namespace
}  // namespace hogpen

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(reinterpret_cast<const char*>(data), size);
  hogpen::Try(text, {});
  // An argument cannot hold a zero byte.
  std::string argument = text.substr(0, text.find('\0'));
  if (const size_t colon = argument.find(':'); colon != std::string::npos) argument[colon] = '=';
  hogpen::Try("task: learn\nenv: gym:CartPole-v1", {argument});
  return 0;
}
