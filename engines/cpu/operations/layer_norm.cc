// A layer norm or an RMS norm. On a channels-last image it works with copies of its parameters in
// that layout.
#include <algorithm>
#include <array>

#include "engines/cpu/buffer.h"
#include "engines/cpu/stage.h"

namespace hogpen::cpu {
namespace {

class LayerNorm final : public Stage {
 public:
  explicit LayerNorm(const StageSpec& spec)
      : spec_(spec),
        size_(ElementCount({spec.input().end() - spec.node.Int("axes"), spec.input().end()})),
        vectors_(ElementCount(spec.input()) / size_),
        epsilon_(static_cast<float>(spec.node.Real("epsilon"))),
        mean_(spec.max_rows * vectors_),
        inverse_deviation_(spec.max_rows * vectors_) {
    for (size_t i = 0; i < 2; ++i) {
      if (!spec.channels_last && spec.Weights(i) != nullptr) continue;
      copies_[i] = Buffer(size_);
      std::fill_n(copies_[i].data(), size_, i == 0 ? 1.0F : 0.0F);
      if (spec.gradient != nullptr) copy_gradients_[i] = Buffer(size_);
    }
  }

  void Pack() override {
    for (size_t i = 0; spec_.channels_last && i < spec_.node.tensors.size(); ++i) {
      Transpose(spec_.Weights(i), spec_.input()[0], copies_[i].data());
    }
  }

  void Forward(int64_t rows, Inputs x, float* y) override {
    spec_.kernels.normalize(OperandsOf(rows, x[0]), Tensor(1), spec_.relu, y);
  }

  void Backward(int64_t rows, Inputs x, const float* /*y*/, const float* dy,
                Gradients dx) override {
    spec_.kernels.normalize_backward(OperandsOf(rows, x[0]), dy, dx[0], Gradient(0), Gradient(1));
    for (size_t i = 0; spec_.channels_last && i < spec_.node.tensors.size(); ++i) {
      Transpose(Gradient(i), size_ / spec_.input()[0], spec_.Gradient(i));
    }
  }

 private:
  const float* Tensor(size_t i) const {
    return copies_[i].data() != nullptr ? copies_[i].data() : spec_.Weights(i);
  }
  float* Gradient(size_t i) const {
    return copies_[i].data() != nullptr ? copy_gradients_[i].data() : spec_.Gradient(i);
  }

  Normalization OperandsOf(int64_t rows, const float* x) const {
    return {.rows = rows * vectors_,
            .size = size_,
            .epsilon = epsilon_,
            .x = x,
            .weight = Tensor(0),
            .mean = mean_.data(),
            .inverse_deviation = inverse_deviation_.data(),
            .rms = spec_.node.operation == Operation::kRmsNorm};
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
  int64_t vectors_;  // In a row.
  float epsilon_;
  Buffer mean_;
  Buffer inverse_deviation_;
  // Of the weight and the bias: channels-last, or in place of one that the node lacks.
  std::array<Buffer, 2> copies_;
  std::array<Buffer, 2> copy_gradients_;
};

}  // namespace

StagePlan PlanLayerNorm(const StageQuery& query) {
  const bool last = query.channels_last && query.node.Int("axes") == 3;
  return {.make = Make<LayerNorm>,
          .takes_channels_last = last,
          .gives_channels_last = last,
          .can_rectify = true};
}

}  // namespace hogpen::cpu
