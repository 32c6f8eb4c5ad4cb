#include "envs/info_name.h"

#include <fmt/format.h>

#include <string>

#include "models/files/safetensors.h"

namespace hogpen {

InfoNumber NamedNumber(std::string_view name) {
  InfoNumber number;
  const size_t room = number.name.size() - 1;
  std::string fitted(name);
  if (name.size() > room) {
    const std::string middle = fmt::format("..{}..", Crc32(name));
    const auto continues = [&](size_t at) {
      return at < name.size() && (static_cast<unsigned char>(name[at]) & 0xC0U) == 0x80U;
    };
    size_t head = (room - middle.size()) / 2;
    size_t tail = name.size() - head;
    while (head > 0 && continues(head)) --head;
    while (continues(tail)) ++tail;
    fitted = fmt::format("{}{}{}", name.substr(0, head), middle, name.substr(tail));
  }
  fitted.copy(number.name.data(), room);
  return number;
}

std::vector<InfoNumber> ReturnNumbers(const EnvironmentKind& kind) {
  std::vector<InfoNumber> numbers;
  for (const std::string& agent : kind.agent_names) {
    if (numbers.size() < InfoNumber::kMost / 2) numbers.push_back(NamedNumber("return." + agent));
  }
  return numbers;
}

}  // namespace hogpen
