// One array of a header's observation or action. Several make a Dict.
#ifndef HOGPEN_ENVS_SOURCE_SPACE_PART_H_
#define HOGPEN_ENVS_SOURCE_SPACE_PART_H_

#include <array>
#include <cstdint>

namespace hogpen {

struct SpacePart {
  // As ArraySpec::Kind.
  enum Kind : uint8_t { kFloats, kPixels, kDiscrete, kFlags };

  // A Box of float. Only an action has bounds.
  static constexpr SpacePart Floats(const char* name, std::array<int, 4> shape, float low = -1,
                                    float high = 1) {
    return {.name = name, .kind = kFloats, .shape = shape, .low = low, .high = high};
  }
  // A Box of uint8_t, for observations. The model sees them divided by 255.
  static constexpr SpacePart Pixels(const char* name, std::array<int, 4> shape) {
    return {.name = name, .kind = kPixels, .shape = shape};
  }
  // So many int64_t, each from 0 to below `size`.
  static constexpr SpacePart Discrete(const char* name, int size, int count = 1) {
    return {.name = name, .kind = kDiscrete, .shape = {count}, .size = size};
  }
  // So many int64_t, each 0 or 1.
  static constexpr SpacePart Flags(const char* name, int count) {
    return {.name = name, .kind = kFlags, .shape = {count}, .size = 2};
  }

  // For a part of an observation that only a critic sees. Such parts come last.
  constexpr SpacePart CriticOnly() const {
    SpacePart part = *this;
    part.critic_only = true;
    return part;
  }

  const char* name = "";  // It may be empty if there is no other.
  Kind kind = kFloats;
  std::array<int, 4> shape{};  // Zeros follow its sizes. An image has its channels first.
  int size = 0;
  float low = -1;
  float high = 1;
  bool critic_only = false;
};

}  // namespace hogpen

#endif  // HOGPEN_ENVS_SOURCE_SPACE_PART_H_
