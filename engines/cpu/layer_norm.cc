// A layer norm. On a channels-last image it works with copies of its parameters in that layout.
#include <memory>

#include "engines/cpu/buffer.h"
#include "engines/cpu/stage.h"

namespace hogpen::cpu {
namespace {

class LayerNorm final : public Stage {
 public:
  explicit LayerNorm(const StageSpec& spec)
      : spec_(spec),
        size_(spec.layer.weight.size),
        mean_(spec.max_rows),
        inverse_deviation_(spec.max_rows) {
    if (!spec.channels_last) return;
    weight_ = Buffer(size_);
    bias_ = Buffer(size_);
    if (spec.gradient == nullptr) return;
    weight_gradient_ = Buffer(size_);
    bias_gradient_ = Buffer(size_);
  }

  void Pack() override {
    if (!spec_.channels_last) return;
    const int64_t channels = spec_.layer.input[0];
    Transpose(spec_.weights + spec_.layer.weight.offset, channels, weight_.data());
    Transpose(spec_.weights + spec_.layer.bias.offset, channels, bias_.data());
  }

  void Forward(int64_t rows, const float* x, float* y) override {
    spec_.kernels.normalize(Operands(rows, x), Parameter(spec_.layer.bias, bias_), spec_.relu, y);
  }

  void Backward(int64_t rows, const float* x, const float* /*y*/, const float* dy,
                float* dx) override {
    float* dweight = spec_.gradient + spec_.layer.weight.offset;
    float* dbias = spec_.gradient + spec_.layer.bias.offset;
    if (!spec_.channels_last) {
      return spec_.kernels.normalize_backward(Operands(rows, x), dy, dx, dweight, dbias);
    }
    spec_.kernels.normalize_backward(Operands(rows, x), dy, dx, weight_gradient_.data(),
                                     bias_gradient_.data());
    const int64_t pixels = size_ / spec_.layer.input[0];
    Transpose(weight_gradient_.data(), pixels, dweight);
    Transpose(bias_gradient_.data(), pixels, dbias);
  }

 private:
  const float* Parameter(const TensorSlot& slot, const Buffer& copy) const {
    return spec_.channels_last ? copy.data() : spec_.weights + slot.offset;
  }

  Normalization Operands(int64_t rows, const float* x) const {
    return {.rows = rows,
            .size = size_,
            .x = x,
            .weight = Parameter(spec_.layer.weight, weight_),
            .mean = mean_.data(),
            .inverse_deviation = inverse_deviation_.data()};
  }

  void Transpose(const float* from, int64_t rows, float* to) const {
    spec_.kernels.transpose({.rows = rows,
                             .columns = size_ / rows,
                             .from = from,
                             .from_stride = size_ / rows,
                             .to = to,
                             .to_stride = rows});
  }

  StageSpec spec_;
  int64_t size_;
  Buffer mean_;
  Buffer inverse_deviation_;
  Buffer weight_;  // This and the rest are channels-last.
  Buffer bias_;
  Buffer weight_gradient_;
  Buffer bias_gradient_;
};

}  // namespace

std::unique_ptr<Stage> MakeLayerNorm(const StageSpec& spec) {
  return std::make_unique<LayerNorm>(spec);
}

}  // namespace hogpen::cpu
