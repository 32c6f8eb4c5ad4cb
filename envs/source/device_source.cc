#include "envs/source/device_source.h"

#include <fmt/format.h>

#include <utility>

namespace hogpen {
namespace {

KernelSource WithSlot(std::string_view text, const std::string& type) {
  return {.text = fmt::format("#include \"hogpen_env.h\"\n{}\n"
                              "namespace hogpen {{ using DeviceSlot = SourceSlot<{}>; }}\n",
                              text, type),
          .headers = {{"hogpen_env.h", std::string(JoinedHeaders())},
                      {"envs/source/hogpen_env.h", ""}}};
}

}  // namespace

std::shared_ptr<const KernelSource> DeviceSource(std::string_view text, const std::string& type) {
  return std::make_shared<KernelSource>(WithSlot(text, type));
}

std::shared_ptr<const KernelSource> DeviceSourceOfFile(const std::filesystem::path& header,
                                                       const std::string& version) {
  KernelSource source =
      WithSlot(fmt::format("// {}\n#include \"{}\"", version, header.filename().string()),
               "::HogpenEnvironment");
  source.text.insert(0, "#define HOGPEN_ON_DEVICE\n");
  source.folders = {header.parent_path()};
  return std::make_shared<KernelSource>(std::move(source));
}

}  // namespace hogpen
