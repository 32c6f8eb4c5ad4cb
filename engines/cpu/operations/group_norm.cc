// A group norm: a plain layer norm of each group, and then a scale and a shift for each channel.
#include <algorithm>
#include <numeric>

#include "engines/cpu/buffer.h"
#include "engines/cpu/stage.h"

namespace hogpen::cpu {
namespace {

class GroupNorm final : public Stage {
 public:
  explicit GroupNorm(const StageSpec& spec)
      : spec_(spec),
        size_(ElementCount(spec.input())),
        channels_(spec.input()[0]),
        pixels_(size_ / channels_),
        groups_(spec.node.Int("groups")),
        epsilon_(static_cast<float>(spec.node.Real("epsilon"))),
        ones_(size_),
        zeros_(size_),
        weight_(size_),
        bias_(size_),
        mean_(spec.max_rows * groups_),
        inverse_deviation_(spec.max_rows * groups_),
        normalized_(spec.max_rows * size_) {
    std::fill_n(ones_.data(), size_, 1.0F);
    std::fill_n(weight_.data(), size_, 1.0F);
    if (spec.gradient == nullptr) return;
    sums_ = Buffer(size_);
    unused_ = Buffer(size_);
  }

  void Pack() override {
    for (size_t i = 0; i < spec_.node.tensors.size(); ++i) {
      for (int64_t channel = 0; channel < channels_; ++channel) {
        std::fill_n((i == 0 ? weight_ : bias_).data() + (channel * pixels_), pixels_,
                    spec_.Weights(i)[channel]);
      }
    }
  }

  void Forward(int64_t rows, Inputs x, float* y) override {
    const Kernels& kernels = spec_.kernels;
    kernels.normalize(OperandsOf(rows, x[0]), zeros_.data(), /*relu=*/false, normalized_.data());
    for (int64_t at = 0; at < rows * size_; at += size_) {
      kernels.times(normalized_.data() + at, weight_.data(), size_, y + at);
      kernels.add(y + at, bias_.data(), size_, y + at);
    }
  }

  void Backward(int64_t rows, Inputs x, const float* /*y*/, const float* dy,
                Gradients dx) override {
    const Kernels& kernels = spec_.kernels;
    float* const scratch = normalized_.data();
    kernels.times(scratch, dy, rows * size_, scratch);
    SumByChannel(scratch, rows, spec_.Gradient(0));
    SumByChannel(dy, rows, spec_.Gradient(1));
    if (dx[0] == nullptr) return;
    for (int64_t at = 0; at < rows * size_; at += size_) {
      kernels.times(dy + at, weight_.data(), size_, scratch + at);
    }
    kernels.normalize_backward(OperandsOf(rows, x[0]), scratch, dx[0], sums_.data(),
                               unused_.data());
  }

 private:
  Normalization OperandsOf(int64_t rows, const float* x) const {
    return {.rows = rows * groups_,
            .size = size_ / groups_,
            .epsilon = epsilon_,
            .x = x,
            .weight = ones_.data(),
            .mean = mean_.data(),
            .inverse_deviation = inverse_deviation_.data()};
  }

  void SumByChannel(const float* values, int64_t rows, float* sums) const {
    if (sums == nullptr) return;
    spec_.kernels.sum_rows(values, rows, size_, size_, sums_.data());
    for (int64_t channel = 0; channel < channels_; ++channel) {
      const float* const plane = sums_.data() + (channel * pixels_);
      sums[channel] = static_cast<float>(std::reduce(plane, plane + pixels_, 0.0));
    }
  }

  StageSpec spec_;
  int64_t size_;
  int64_t channels_;
  int64_t pixels_;
  int64_t groups_;
  float epsilon_;
  Buffer ones_;
  Buffer zeros_;
  Buffer weight_;  // These two have each channel's value for each of its pixels.
  Buffer bias_;
  Buffer mean_;
  Buffer inverse_deviation_;
  Buffer normalized_;
  Buffer sums_;
  Buffer unused_;
};

}  // namespace

StagePlan PlanGroupNorm(const StageQuery& /*query*/) { return {.make = Make<GroupNorm>}; }

}  // namespace hogpen::cpu
