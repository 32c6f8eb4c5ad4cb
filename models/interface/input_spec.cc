#include "models/interface/input_spec.h"

#include <algorithm>

namespace hogpen {

int64_t InputPart::bytes() const {
  const int64_t size = ElementCount(shape);
  return type == InputType::kUint8 ? (size + 3) / 4 * 4 : 4 * size;
}

bool InputSpec::IsVector() const {
  return (shape.size() == 1 || table) && std::ranges::none_of(parts, &InputPart::image);
}

bool InputSpec::uniform() const {
  const auto plain = [&](const InputPart& part) {
    return part.type == InputType::kFloat32 && part.scale == scale;
  };
  return state == 0 && (parts.size() < 2 || std::ranges::all_of(parts, plain));
}

int64_t InputSpec::privileged() const {
  int64_t size = 0;
  for (const InputPart& part : parts) size += part.critic_only ? ElementCount(part.shape) : 0;
  return size;
}

std::vector<InputRun> InputSpec::Runs() const {
  if (parts.size() < 2) return {{0, ElementCount(shape), type, scale}};
  std::vector<InputRun> runs;
  int64_t offset = 0;
  for (const InputPart& part : parts) {
    const bool joins = !runs.empty() && part.type == InputType::kFloat32 &&
                       runs.back().type == part.type && runs.back().scale == part.scale;
    if (!joins) runs.push_back({offset, 0, part.type, part.scale});
    runs.back().size += ElementCount(part.shape);
    offset += part.bytes();
  }
  return runs;
}

int64_t InputSpec::observation_bytes() const {
  if (parts.size() < 2) return ElementCount(shape) * (type == InputType::kUint8 ? 1 : 4);
  int64_t bytes = 0;
  for (const InputPart& part : parts) bytes += part.bytes();
  return bytes;
}

}  // namespace hogpen
