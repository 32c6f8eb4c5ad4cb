#include "models/files/safetensors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>

#include "common/error.h"
#include "common/files/output_file.h"
#include "common/suggestion.h"

namespace hogpen {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

using Json = nlohmann::json;

constexpr const char* kMetadata = "__metadata__";
constexpr const char* kTensorFileFormat = "1";
constexpr size_t kLengthBytes = sizeof(uint64_t);
constexpr uint64_t kMaxHeaderBytes = 4 << 20;
constexpr uint64_t kMaxFileBytes = uint64_t{32} << 30;
constexpr int kMaxDepth = 3;  // The header, a tensor, its shape.

template <typename T>
T Load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(value));
  return value;
}

template <typename T>
float FromNumber(const char* bytes) {
  return static_cast<float>(Load<T>(bytes));
}

float FromBfloat16(const char* bytes) {
  return std::bit_cast<float>(uint32_t{Load<uint16_t>(bytes)} << 16);
}

float FromFloat16(const char* bytes) {
  const int bits = Load<uint16_t>(bytes);
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  float size =
      std::ldexp(static_cast<float>(exponent == 0 ? 2 * fraction : 1024 + fraction), exponent - 25);
  if (exponent == 31) size = fraction == 0 ? INFINITY : NAN;
  return (bits >> 15) != 0 ? -size : size;
}

struct ElementType {
  std::string_view name;
  uint64_t bytes;
  float (*read)(const char*);
};

constexpr std::array<ElementType, 8> kTypes = {{{"F32", 4, FromNumber<float>},
                                                {"F16", 2, FromFloat16},
                                                {"BF16", 2, FromBfloat16},
                                                {"F64", 8, FromNumber<double>},
                                                {"I64", 8, FromNumber<int64_t>},
                                                {"I32", 4, FromNumber<int32_t>},
                                                {"U8", 1, FromNumber<uint8_t>},
                                                {"BOOL", 1, FromNumber<uint8_t>}}};

// Of the header with its keys sorted and no spaces, less this checksum itself.
std::string HeaderChecksum(Json header) {
  header[kMetadata].erase("header_crc32");
  return Crc32(header.dump());
}

uint64_t HeaderLength(std::string_view start, uint64_t file_bytes) {
  if (start.size() <= kLengthBytes || start[kLengthBytes] != '{') {
    throw UsageError("this is not a safetensors file");
  }
  const auto length = Load<uint64_t>(&start.front());
  if (length > kMaxHeaderBytes) {
    throw UsageError(fmt::format("its header claims {} bytes; the limit is {} MiB", length,
                                 kMaxHeaderBytes >> 20));
  }
  if (length > file_bytes - kLengthBytes) throw UsageError("it is cut short, within its header");
  return length;
}

uint64_t Size(const Json& number) {
  if (!number.is_number_unsigned() || number.get<uint64_t>() > kMaxFileBytes) {
    throw UsageError("its header has an impossible size or offset");
  }
  return number.get<uint64_t>();
}

// `unclaimed` keeps tensors that overlap from multiplying the file's size.
StoredTensor ParseTensor(const std::string& name, const Json& entry, std::string_view data,
                         uint64_t& unclaimed) {
  const auto dtype = entry.at("dtype").get<std::string>();
  const auto* const type = std::ranges::find(kTypes, dtype, &ElementType::name);
  if (type == kTypes.end()) {
    throw UsageError(
        fmt::format("{} has the type {}; save it as float32", Quoted(name), Quoted(dtype)));
  }
  StoredTensor tensor;
  long double count = 1;
  for (const Json& size : entry.at("shape").get_ref<const Json::array_t&>()) {
    count *= static_cast<long double>(tensor.shape.emplace_back(Size(size)));
  }
  const uint64_t begin = Size(entry.at("data_offsets").at(0));
  const uint64_t end = Size(entry.at("data_offsets").at(1));
  if (end > data.size()) throw UsageError("it is cut short, within " + Quoted(name));
  if (begin > end || end - begin > unclaimed ||
      count * static_cast<long double>(type->bytes) != static_cast<long double>(end - begin)) {
    throw UsageError("the bytes of " + Quoted(name) + " do not match its shape");
  }
  unclaimed -= end - begin;
  tensor.values.reserve((end - begin) / type->bytes);
  for (uint64_t at = begin; at < end; at += type->bytes) {
    tensor.values.push_back(type->read(&data[at]));
  }
  return tensor;
}

void CheckMetadata(const TensorFile& file, const Json& header, std::string_view data) {
  const auto differs = [&](const char* key, const auto& expected) {
    const auto found = file.metadata.find(key);
    return found != file.metadata.end() && found->second != expected();
  };
  if (differs("crc32", [&] { return Crc32(data); }) ||
      differs("header_crc32", [&] { return HeaderChecksum(header); })) {
    throw UsageError("it is damaged: its checksum does not match");
  }
  if (differs("hogpen_format", [] { return kTensorFileFormat; })) {
    throw UsageError("it has format " + Quoted(file.metadata.at("hogpen_format")) +
                     ", which needs a newer hogpen");
  }
}

TensorFile ParseTensorFile(std::string_view bytes) {
  const uint64_t length = HeaderLength(bytes, bytes.size());
  const Json header =
      Json::parse(bytes.substr(kLengthBytes, length), [](int depth, Json::parse_event_t, Json&) {
        if (depth > kMaxDepth) throw UsageError("its header is nested too deeply");
        return true;
      });
  const std::string_view data = bytes.substr(kLengthBytes + length);
  TensorFile file;
  uint64_t unclaimed = data.size();
  for (const auto& [name, entry] : header.items()) {
    if (name != kMetadata) {
      file.tensors[name] = ParseTensor(name, entry, data, unclaimed);
    } else if (!entry.is_null()) {
      entry.get_to(file.metadata);
    }
  }
  CheckMetadata(file, header, data);
  return file;
}

template <typename Read>
auto Naming(const std::string& name, const Read& read) {
  try {
    return read();
  } catch (const UsageError& error) {
    throw UsageError(name + ": " + error.what());
  } catch (const Json::exception&) {
    throw UsageError(name + ": it is damaged: its header is not that of a safetensors file");
  }
}

std::string_view BytesOf(const StoredTensor& tensor) {
  return {reinterpret_cast<const char*>(tensor.values.data()),
          tensor.values.size() * sizeof(float)};
}

// All that comes before the tensors' data.
std::string HeaderOf(const TensorFile& file) {
  Json header;
  size_t offset = 0;
  uLong crc = 0;
  for (const auto& [name, tensor] : file.tensors) {
    const std::string_view bytes = BytesOf(tensor);
    header[name] = {{"dtype", "F32"},
                    {"shape", tensor.shape},
                    {"data_offsets", {offset, offset + bytes.size()}}};
    offset += bytes.size();
    // A null pointer would start the checksum anew.
    if (!bytes.empty())
      crc = crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  }
  Json& metadata = header[kMetadata] = file.metadata;
  // Other libraries read "format" as the framework whose layouts the tensors have.
  metadata.update({{"format", "pt"},
                   {"hogpen_format", kTensorFileFormat},
                   {"crc32", fmt::format("{:08x}", crc)}});
  metadata["header_crc32"] = HeaderChecksum(header);

  std::string text = header.dump();
  text.append((8 - (text.size() % 8)) % 8, ' ');  // Aligns the data, for readers that map the file.
  const uint64_t length = text.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + text;
}

}  // namespace

std::string Crc32(std::string_view bytes) {
  return fmt::format("{:08x}",
                     crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

std::string ToSafetensors(const TensorFile& file) {
  std::string bytes = HeaderOf(file);
  for (const auto& [name, tensor] : file.tensors) bytes += BytesOf(tensor);
  return bytes;
}

void WriteSafetensors(const std::filesystem::path& path, const TensorFile& file) {
  const std::string header = HeaderOf(file);
  std::vector<std::string_view> pieces = {header};
  for (const auto& [name, tensor] : file.tensors) pieces.push_back(BytesOf(tensor));
  WriteAtomically(path, pieces);
}

TensorFile ParseSafetensors(std::string_view bytes, const std::string& name) {
  return Naming(name, [&] { return ParseTensorFile(bytes); });
}

TensorFile ReadSafetensors(const std::filesystem::path& path) {
  return Naming(path.string(), [&] {
    std::error_code error;
    const uint64_t size = std::filesystem::file_size(path, error);
    if (error) throw UsageError("cannot read it: " + error.message());
    if (size > kMaxFileBytes) {
      throw UsageError(fmt::format("it is over the limit of {} GiB", kMaxFileBytes >> 30));
    }
    std::ifstream stream(path, std::ios::binary);
    const auto read_start = [&](uint64_t count) {
      std::string bytes(count, '\0');
      if (!stream.seekg(0).read(bytes.data(), std::ssize(bytes))) {
        throw UsageError(WithErrno("cannot read it"));
      }
      return bytes;
    };
    // A large file of another kind is refused unread.
    HeaderLength(read_start(std::min<uint64_t>(size, kLengthBytes + 1)), size);
    return ParseTensorFile(read_start(size));
  });
}

}  // namespace hogpen
