// The stages that have no weights.
#include <memory>

#include "engines/cpu/stage.h"

namespace hogpen::cpu {
namespace {

class Activation final : public Stage {
 public:
  explicit Activation(const StageSpec& spec)
      : kernels_(spec.kernels),
        size_(ElementCount(spec.layer.input)),
        tanh_(spec.layer.spec.kind == LayerKind::kTanh) {}

  void Forward(int64_t rows, const float* x, float* y) override {
    (tanh_ ? kernels_.tanh : kernels_.relu)(x, rows * size_, y);
  }

  void Backward(int64_t rows, const float* /*x*/, const float* y, const float* dy,
                float* dx) override {
    (tanh_ ? kernels_.tanh_backward : kernels_.relu_backward)(y, dy, rows * size_, dx);
  }

 private:
  const Kernels& kernels_;
  int64_t size_;
  bool tanh_;
};

class Relayout final : public Stage {
 public:
  explicit Relayout(const StageSpec& spec) : kernels_(spec.kernels) {
    const int64_t channels = spec.layer.input[0];
    const int64_t pixels = spec.layer.input[1] * spec.layer.input[2];
    outer_ = spec.channels_last ? pixels : channels;
    inner_ = spec.channels_last ? channels : pixels;
  }

  void Forward(int64_t rows, const float* x, float* y) override {
    TransposeEach(rows, outer_, inner_, x, y);
  }

  void Backward(int64_t rows, const float* /*x*/, const float* /*y*/, const float* dy,
                float* dx) override {
    TransposeEach(rows, inner_, outer_, dy, dx);
  }

 private:
  void TransposeEach(int64_t count, int64_t rows, int64_t columns, const float* from,
                     float* to) const {
    for (int64_t i = 0; i < count; ++i) {
      kernels_.transpose({.rows = rows,
                          .columns = columns,
                          .from = from + (i * rows * columns),
                          .from_stride = columns,
                          .to = to + (i * rows * columns),
                          .to_stride = rows});
    }
  }

  const Kernels& kernels_;
  int64_t outer_;  // The input's two axes.
  int64_t inner_;
};

}  // namespace

std::unique_ptr<Stage> MakeActivation(const StageSpec& spec) {
  return std::make_unique<Activation>(spec);
}

std::unique_ptr<Stage> MakeRelayout(const StageSpec& spec) {
  return std::make_unique<Relayout>(spec);
}

}  // namespace hogpen::cpu
