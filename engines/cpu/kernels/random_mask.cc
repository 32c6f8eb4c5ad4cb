// Dropout's masks.
#include "models/graph/operations/random_mask.h"

#include <cstdint>

#include "engines/cpu/kernels/functions.h"
#include "engines/cpu/kernels/simd.h"

namespace hogpen::cpu::HOGPEN_ISA {
namespace {

using Words = uint32_t __attribute__((vector_size(kLanes * sizeof(float))));

template <typename T>
T MixBits(T x) {
  x = (x ^ (x >> 16U)) * kMaskFirstFactor;
  x = (x ^ (x >> 15U)) * kMaskSecondFactor;
  return x ^ (x >> 15U);
}

}  // namespace

void FillRandomMask(const RandomMask& mask, const float* keys, int64_t rows, float* y) {
  const auto [size, offset, threshold, kept] = mask;
  Words steps{};
  for (uint32_t lane = 0; lane < kLanes; ++lane) steps[lane] = lane * kMaskStep;
  for (int64_t row = 0; row < rows; ++row, y += size) {
    Words counters = steps + MixBits(__builtin_bit_cast(uint32_t, keys[row]) + offset);
    for (int64_t i = 0; i < size; i += kLanes, counters += kLanes * kMaskStep)
      Store(Keep((MixBits(counters) >> 1U) >= threshold, Broadcast(kept)), y + i);
  }
}

}  // namespace hogpen::cpu::HOGPEN_ISA
