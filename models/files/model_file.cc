#include "models/files/model_file.h"

#include <cstdint>
#include <fstream>
#include <utility>

#include "common/error.h"

namespace hogpen {
namespace {

constexpr uintmax_t kMaxBytes = uintmax_t{4} << 30;

std::string ReadBytes(const std::filesystem::path& path) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error) throw UsageError("cannot read it: " + error.message());
  if (size > kMaxBytes) throw UsageError("it is over the limit of 4 GiB");
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes))) {
    throw UsageError(WithErrno("cannot read it"));
  }
  return bytes;
}

}  // namespace

ModelFile ReadModelFile(const std::filesystem::path& path) {
  std::string bytes = ReadBytes(path);
  // Safetensors has a length of 8 bytes, then JSON.
  if (bytes.size() > 8 && bytes[8] == '{') return {.bytes = std::move(bytes)};
  // A zip archive has its members' names as plain text.
  const auto holds = [&](const char* member) {
    return bytes.starts_with("PK\x03\x04") && bytes.find(member) != std::string::npos;
  };
  if (holds("/constants.pkl") || holds("/code/__torch__")) {
    return {.script = true, .bytes = std::move(bytes)};
  }
  const std::string advice = "; write the module with hogpen.export(module, path, input_shape)";
  if (holds("/archive_format")) throw UsageError("it is from torch.export" + advice);
  if (holds("/data.pkl") || bytes.starts_with("\x80\x02")) {
    throw UsageError("it is a pickle from torch.save, which only Python can load" + advice);
  }
  throw UsageError("it is neither TorchScript nor safetensors" + advice);
}

}  // namespace hogpen
