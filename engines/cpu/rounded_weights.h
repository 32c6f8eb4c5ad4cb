// A layer's weights as kernels that round keep them, from one product to the next.
#ifndef HOGPEN_ENGINES_CPU_ROUNDED_WEIGHTS_H_
#define HOGPEN_ENGINES_CPU_ROUNDED_WEIGHTS_H_

#include <cstdint>

#include "engines/cpu/buffer.h"
#include "engines/cpu/kernels/kernels.h"

namespace hogpen::cpu {

class RoundedWeights {
 public:
  RoundedWeights() = default;
  // For the right operand of a product of that size.
  RoundedWeights(const Kernels& kernels, int64_t columns, int64_t depth)
      : tiles_(kernels.rounds && !IsThin(columns, depth)
                   ? Buffer((columns + 15) / 16 * ((depth + 31) / 32) * 256)
                   : Buffer()),
        operand_{tiles_.data(), false} {}

  // Call it when the weights have changed.
  void Forget() {
    operand_.filled = false;
    reused_ = uses_ > 1;
    uses_ = 0;
  }

  // For one product. Weights that serve only one between two changes are not worth keeping.
  RoundedOperand* Use() {
    return (++uses_ > 1 || reused_) && tiles_.data() != nullptr ? &operand_ : nullptr;
  }

 private:
  Buffer tiles_;
  RoundedOperand operand_{};
  int64_t uses_ = 0;
  bool reused_ = false;
};

}  // namespace hogpen::cpu

#endif  // HOGPEN_ENGINES_CPU_ROUNDED_WEIGHTS_H_
