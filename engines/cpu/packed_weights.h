// A layer's weights as the B operand of its forward Gemm: transposed, and cut into panels.
#ifndef HOGPEN_ENGINES_CPU_PACKED_WEIGHTS_H_
#define HOGPEN_ENGINES_CPU_PACKED_WEIGHTS_H_

#include <algorithm>
#include <cstdint>

#include "engines/cpu/buffer.h"
#include "engines/cpu/kernels/kernels.h"

namespace hogpen::cpu {

class PackedWeights {
 public:
  PackedWeights(const Kernels& kernels, int64_t outputs, int64_t depth)
      : kernels_(kernels),
        outputs_(outputs),
        depth_(depth),
        stride_(std::min<int64_t>(kernels.panel,
                                  (outputs + kernels.lanes - 1) / kernels.lanes * kernels.lanes)),
        panels_((outputs + kernels.panel - 1) / kernels.panel * panel_stride()) {}

  // `weight` is outputs x depth. If `order` is not null, its column k goes to depth order[k].
  void Pack(const float* weight, const int64_t* order) {
    for (int64_t first = 0; first < outputs_; first += kernels_.panel) {
      kernels_.transpose({.rows = std::min<int64_t>(kernels_.panel, outputs_ - first),
                          .columns = depth_,
                          .from = weight + (first * depth_),
                          .from_stride = depth_,
                          .to = panels_.data() + (first / kernels_.panel * panel_stride()),
                          .to_stride = stride_,
                          .to_order = order});
    }
  }

  // Writes them as outputs x depth, in the order that Pack gave the depth.
  void Unpack(float* weight) const {
    for (int64_t first = 0; first < outputs_; first += kernels_.panel) {
      kernels_.transpose({.rows = depth_,
                          .columns = std::min<int64_t>(kernels_.panel, outputs_ - first),
                          .from = panels_.data() + (first / kernels_.panel * panel_stride()),
                          .from_stride = stride_,
                          .to = weight + (first * depth_),
                          .to_stride = depth_});
    }
  }

  const float* data() const { return panels_.data(); }
  int64_t stride() const { return stride_; }
  int64_t panel_stride() const { return depth_ * stride_; }

 private:
  const Kernels& kernels_;
  int64_t outputs_;
  int64_t depth_;
  int64_t stride_;
  Buffer panels_;
};

}  // namespace hogpen::cpu

#endif  // HOGPEN_ENGINES_CPU_PACKED_WEIGHTS_H_
