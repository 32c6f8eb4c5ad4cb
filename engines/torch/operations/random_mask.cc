// A mask for dropout, from a key for each row. LibTorch has no arithmetic on 32 unsigned bits, so
// it works in 64 and clears the upper ones.
#include "models/graph/operations/random_mask.h"

#include <ATen/ops/arange.h>

#include <cstdint>

#include "engines/torch/operation.h"
#include "engines/torch/tensors.h"

namespace hogpen {
namespace {

at::Tensor MixLowerBits(at::Tensor x) {
  constexpr int64_t kLower = 0xffffffff;
  const auto fold = [&](int shift) { return x.bitwise_xor(x.bitwise_right_shift(shift)); };
  x = x.bitwise_and(kLower);
  x = fold(16).mul(int64_t{kMaskFirstFactor}).bitwise_and(kLower);
  x = fold(15).mul(int64_t{kMaskSecondFactor}).bitwise_and(kLower);
  return fold(15);
}

}  // namespace

BoundNode BindRandomMask(const Binding& binding) {
  return [&node = binding.node, mask = RandomMaskOf(binding.node)](const Call& call) {
    const at::Tensor keys = call.x().detach().to(at::kFloat).view(at::kInt).to(at::kLong);
    const at::Tensor steps = at::arange(mask.size, keys.options()).mul(int64_t{kMaskStep});
    const at::Tensor draws = MixLowerBits(MixLowerBits(keys.add(int64_t{mask.offset})).add(steps));
    const at::Tensor kept = draws.bitwise_right_shift(1).ge(int64_t{mask.threshold});
    return kept.to(call.x().scalar_type()).mul(mask.kept).view(BatchShape(call.rows, node.shape));
  };
}

}  // namespace hogpen
