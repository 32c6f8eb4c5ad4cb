// Where a kernel finds the rows of a model's input, in device or pinned memory.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_ROW_LIST_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_ROW_LIST_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "common/any_device.h"
#include "objectives/scaling.h"
#include "objectives/training_result.h"

namespace hogpen::fused {

// Rows `first` to before `first + count` of a batch. It goes by value, so that no copy has to
// precede the launch.
struct RowList {
  struct Part {
    const std::byte* data = nullptr;
    int first = 0;  // In the list.
  };
  static constexpr int kMostParts = 32;

  static RowList Run(const std::byte* data, int count, int64_t row_bytes) {
    return {.count = count, .row_bytes = row_bytes, .part_count = 1, .parts = {{{data}}}};
  }

  // `row` counts in the list.
  HOGPEN_ANY_DEVICE const std::byte* operator[](int row) const {
    if (indices != nullptr) return *buffer + (RowOf(indices[row]) * row_bytes);
    int part = 0;
    while (part + 1 < part_count && parts[part + 1].first <= row) ++part;
    return parts[part].data + ((row - parts[part].first) * row_bytes);
  }

  int first = 0;
  int count = 0;
  int64_t row_bytes = 0;
  // Either a kernel reads the buffer's address and the rows' indices, so that one graph serves any,
  const std::byte* const* buffer = nullptr;
  const int32_t* indices = nullptr;  // Some may be Uncounted.
  // or they lie in runs.
  int part_count = 0;
  std::array<Part, kMostParts> parts{};
};

// From a stored value to the one that the model sees.
struct Scaling {
  HOGPEN_ANY_DEVICE float operator()(float value, int feature) const {
    return means != nullptr ? Standardized(value, means[feature], factors[feature], clips)
                            : value * scale;
  }

  float scale = 1;
  const float* means = nullptr;  // Of a normaliser, if the rows have not been through it.
  const float* factors = nullptr;
  bool clips = false;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_ROW_LIST_H_
