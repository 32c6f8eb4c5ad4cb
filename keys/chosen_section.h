// The section of a run's config.yaml that has what hogpen chose. docs/runs.md gives the format.
#ifndef HOGPEN_KEYS_CHOSEN_SECTION_H_
#define HOGPEN_KEYS_CHOSEN_SECTION_H_

#include <fmt/format.h>

#include <boost/crc.hpp>
#include <string>
#include <string_view>

namespace hogpen {

inline constexpr std::string_view kChosen = "chosen";
// Its one key of its own: the checksum of each value, by which a reader finds those that were
// edited.
inline constexpr std::string_view kChecksums = "checksums";

// `value` is one line of YAML.
inline std::string ChecksumOf(const std::string& key, const std::string& value) {
  const std::string line = key + "=" + value;
  boost::crc_32_type crc;
  crc.process_bytes(line.data(), line.size());
  return fmt::format("{:06x}", crc.checksum() >> 8);
}

}  // namespace hogpen

#endif  // HOGPEN_KEYS_CHOSEN_SECTION_H_
