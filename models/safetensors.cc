#include "models/safetensors.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>

#include "common/error.h"

namespace hogpen {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

std::string ToSafetensors(const Architecture& architecture, std::span<const float> weights) {
  nlohmann::ordered_json header;
  std::string data;
  for (const auto& [name, slot] : architecture.Tensors()) {
    const std::span<const float> values = weights.subspan(slot.offset, slot.size);
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
      throw RunError(fmt::format(
          "the weights were not saved, as {} is not finite; lower learn.learning_rate", name));
    }
    header[name] = {{"dtype", "F32"},
                    {"shape", slot.shape},
                    {"data_offsets", {data.size(), data.size() + values.size_bytes()}}};
    data.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  }
  const uLong checksum = crc32_z(0, reinterpret_cast<const Bytef*>(data.data()), data.size());
  // Other libraries read "format" as the framework whose layouts the tensors have.
  header["__metadata__"] = {
      {"format", "pt"}, {"hogpen_format", "1"}, {"crc32", fmt::format("{:08x}", checksum)}};

  std::string text = header.dump();
  text.append((8 - (text.size() % 8)) % 8, ' ');  // Aligns the data, for readers that map the file.
  const uint64_t length = text.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof(length)) + text + data;
}

}  // namespace hogpen
