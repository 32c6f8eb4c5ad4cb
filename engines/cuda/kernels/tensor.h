// Values on the device, as kernels are told of them.
#ifndef HOGPEN_ENGINES_CUDA_KERNELS_TENSOR_H_
#define HOGPEN_ENGINES_CUDA_KERNELS_TENSOR_H_

#include <cstddef>
#include <cstdint>

#include "common/any_device.h"

namespace hogpen::fused {

inline constexpr int kWarp = 32;
inline constexpr int kThreads = 256;  // In a block, unless a kernel says otherwise.
inline constexpr int kMostThreads = 512;

struct Bfloat16 {
  uint16_t bits;
};

struct Tensor {
  HOGPEN_ANY_DEVICE int value_bytes() const { return bf16 ? 2 : 4; }
  HOGPEN_ANY_DEVICE Tensor From(int64_t index) const {
    return {static_cast<std::byte*>(data) + (index * value_bytes()), bf16};
  }

  void* data = nullptr;
  bool bf16 = false;  // Whether it is bfloat16, and not float32.
};

// Divides by a multiplication (Granlund and Montgomery, 1994).
class Divisor {
 public:
  HOGPEN_ANY_DEVICE constexpr explicit Divisor(int64_t value = 1)
      : value_(static_cast<int>(value)) {
    while ((int64_t{1} << shift_) < value) ++shift_;
    factor_ = static_cast<uint32_t>(((((int64_t{1} << shift_) - value) << 32) / value) + 1);
  }

  HOGPEN_ANY_DEVICE int value() const { return value_; }
  // Of a number that is not negative.
  HOGPEN_ANY_DEVICE int Quotient(int number) const {
    const auto bits = static_cast<uint32_t>(number);
    return static_cast<int>((static_cast<uint32_t>((uint64_t{bits} * factor_) >> 32) + bits) >>
                            shift_);
  }

 private:
  int value_;
  int shift_ = 0;
  uint32_t factor_ = 0;
};

}  // namespace hogpen::fused

#endif  // HOGPEN_ENGINES_CUDA_KERNELS_TENSOR_H_
