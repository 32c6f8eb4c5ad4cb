// Random numbers that depend on the run's seed alone: not on the engine, the layout or the
// standard library's version.
#ifndef HOGPEN_COMMON_RANDOM_H_
#define HOGPEN_COMMON_RANDOM_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "common/any_device.h"
#include "common/chance.h"

namespace hogpen {

// Values are part of the seed: changing one changes the results of seeded runs.
enum class Purpose : uint8_t {
  kWeights = 0,
  kInput = 1,
  kAction = 2,
  kEnvironment = 3,
  kMinibatch = 4,
  kPeriodicEvaluation = 5,
  kFinalEvaluation = 6,
  kOpponent = 7,
};

// Names one stream. Streams that differ in any field are independent.
struct StreamKey {
  uint64_t seed = 0;
  Purpose purpose = Purpose::kWeights;
  int host = 0;
  int actor = 0;
  int restart = 0;
  int index = 0;  // Which environment or episode, where a purpose has several.
};

class Random : public Chance {
 public:
  explicit Random(const StreamKey& key);
  explicit Random(uint64_t seed) : Random(StreamKey{.seed = seed}) {}

  // A stream that depends only on this one's place and `counter`, and leaves this one as it is. So
  // the draws of an environment's step need not depend on who makes them, or on earlier ones.
  HOGPEN_ANY_DEVICE Random At(uint64_t counter) const {
    Random stream = *this;
    stream.Seed(state_[0] ^ Mix(counter));
    return stream;
  }

  void FillUniform(std::span<float> values);
  void FillBytes(std::span<std::byte> bytes);

 private:
  // One SplitMix64 step: a bijection in which every input bit reaches every output bit.
  HOGPEN_ANY_DEVICE static uint64_t Mix(uint64_t value) {
    value += 0x9e3779b97f4a7c15;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
    value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
    return value ^ (value >> 31);
  }
  HOGPEN_ANY_DEVICE void Seed(uint64_t hash) {
    for (uint64_t& word : state_) word = hash = Mix(hash);
  }
};

// As std::shuffle, whose draws differ between standard libraries. Value i is at i * stride.
HOGPEN_ANY_DEVICE inline void Shuffle(int32_t* values, int count, int64_t stride, Chance& chance) {
  for (int i = count - 1; i > 0; --i) {
    int32_t& other = values[chance.Below(i + 1) * stride];
    const int32_t own = values[i * stride];
    values[i * stride] = other;
    other = own;
  }
}

}  // namespace hogpen

#endif  // HOGPEN_COMMON_RANDOM_H_
