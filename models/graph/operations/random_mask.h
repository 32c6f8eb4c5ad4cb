// The numbers behind a `random_mask`, which every engine computes alike.
//
// With all arithmetic in 32 unsigned bits, value i of a row is dropped if
//   Mix(Mix(the bits of the row's key + stream * kMaskStep) + i * kMaskStep) / 2 < threshold,
// where Mix(x) is x ^= x >> 16, x *= kMaskFirstFactor, x ^= x >> 15, x *= kMaskSecondFactor,
// x ^= x >> 15.
#ifndef HOGPEN_MODELS_GRAPH_OPERATIONS_RANDOM_MASK_H_
#define HOGPEN_MODELS_GRAPH_OPERATIONS_RANDOM_MASK_H_

#include <cstdint>

namespace hogpen {

// Each is below 2^31, so that a product fits LibTorch's int64.
inline constexpr uint32_t kMaskStep = 0x61c88647;
inline constexpr uint32_t kMaskFirstFactor = 0x21f0aaad;
inline constexpr uint32_t kMaskSecondFactor = 0x735a2d97;

struct Node;  // models/graph/operations/node.h

struct RandomMask {
  int64_t size;        // Values in a row.
  uint32_t offset;     // stream * kMaskStep
  uint32_t threshold;  // rate * 2^31
  float kept;          // The value of one that is not dropped: 1 / (1 - rate).
};

RandomMask RandomMaskOf(const Node& node);

}  // namespace hogpen

#endif  // HOGPEN_MODELS_GRAPH_OPERATIONS_RANDOM_MASK_H_
