// The safetensors format, which PyTorch users load with `safetensors.torch.load_file`.
#ifndef HOGPEN_MODELS_FILES_SAFETENSORS_H_
#define HOGPEN_MODELS_FILES_SAFETENSORS_H_

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace hogpen {

struct StoredTensor {
  std::vector<int64_t> shape;
  std::vector<float> values;

  bool operator==(const StoredTensor&) const = default;
};

struct TensorFile {
  std::map<std::string, std::string> metadata;
  std::map<std::string, StoredTensor> tensors;

  bool operator==(const TensorFile&) const = default;
};

// As eight hexadecimal digits.
std::string Crc32(std::string_view bytes);

// A whole file, in float32. The format has no checksum, so this adds `crc32` to the metadata, with
// `format` and `hogpen_format`. It covers the tensors' data; `header_crc32` covers the rest.
std::string ToSafetensors(const TensorFile& file);
// Writes that atomically, with no copy of it in memory.
void WriteSafetensors(const std::filesystem::path& path, const TensorFile& file);

// Converts float16, bfloat16, float64 and integers to float32, and checks the checksums that are
// there. Throws UsageError, starting with `name`, if the bytes are not a whole and sound file.
TensorFile ParseSafetensors(std::string_view bytes, const std::string& name);
TensorFile ReadSafetensors(const std::filesystem::path& path);

}  // namespace hogpen

#endif  // HOGPEN_MODELS_FILES_SAFETENSORS_H_
