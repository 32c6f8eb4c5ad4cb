#include "envs/source/device_source.h"

#include <fmt/format.h>

namespace hogpen {

KernelSource DeviceSource(std::string_view text, const std::string& type) {
  return {.text = fmt::format(
              "#include \"hogpen_env.h\"\n{}\nnamespace hogpen {{\nusing DeviceState = {};\n"
              "using DeviceRules = HeaderRules<DeviceState>;\n}}\n",
              text, type),
          .headers = {{"hogpen_env.h", std::string(JoinedHeaders())},
                      {"envs/source/hogpen_env.h", ""}}};
}

KernelSource DeviceSourceOfFile(const std::filesystem::path& header, const std::string& version,
                                const std::string& options) {
  KernelSource source =
      DeviceSource(fmt::format("// {}\n#include \"{}\"", version, header.filename().string()),
                   "::HogpenEnvironment");
  source.text.insert(0, "#define HOGPEN_ON_DEVICE\n");
  if (!options.empty()) source.text.insert(0, "#define HOGPEN_OPTIONS " + options + "\n");
  source.folders = {header.parent_path()};
  return source;
}

}  // namespace hogpen
