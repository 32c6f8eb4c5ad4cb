#include "common/random.h"

#include <algorithm>
#include <cstring>

namespace hogpen {

Random::Random(const StreamKey& key) {
  uint64_t hash = Mix(key.seed);
  for (const int field :
       {static_cast<int>(key.purpose), key.host, key.actor, key.restart, key.index}) {
    hash = Mix(hash ^ static_cast<uint64_t>(field));
  }
  Seed(hash);
}

void Random::FillUniform(std::span<float> values) {
  size_t i = 0;
  for (; i + 1 < values.size(); i += 2) {
    const uint64_t bits = Bits();
    values[i] = ToUnit(static_cast<uint32_t>(bits >> 32));
    values[i + 1] = ToUnit(static_cast<uint32_t>(bits));
  }
  if (i < values.size()) values[i] = Uniform();
}

void Random::FillBytes(std::span<std::byte> bytes) {
  for (size_t i = 0; i < bytes.size(); i += sizeof(uint64_t)) {
    const uint64_t bits = Bits();
    std::memcpy(&bytes[i], &bits, std::min(sizeof(bits), bytes.size() - i));
  }
}

}  // namespace hogpen
