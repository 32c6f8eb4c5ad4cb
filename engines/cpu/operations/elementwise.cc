// The stages that work value by value, and so in either layout.
#include <algorithm>

#include "engines/cpu/stage.h"

namespace hogpen::cpu {
namespace {

class ActivationStage final : public Stage {
 public:
  explicit ActivationStage(const StageSpec& spec)
      : kernels_(spec.kernels),
        size_(ElementCount(spec.node.shape)),
        activation_{spec.node.operation, static_cast<float>(spec.node.Real("a", 0)),
                    static_cast<float>(spec.node.Real("b", 0))} {}

  void Forward(int64_t rows, Inputs x, float* y) override {
    kernels_.activation(activation_, x[0], rows * size_, y);
  }

  void Backward(int64_t rows, Inputs x, const float* y, const float* dy, Gradients dx) override {
    kernels_.activation_backward(activation_, x[0], y, dy, rows * size_, dx[0]);
  }

 private:
  const Kernels& kernels_;
  int64_t size_;
  Activation activation_;
};

class Pair final : public Stage {
 public:
  explicit Pair(const StageSpec& spec)
      : kernels_(spec.kernels),
        size_(ElementCount(spec.node.shape)),
        adds_(spec.node.operation == Operation::kAdd) {}

  void Forward(int64_t rows, Inputs x, float* y) override {
    (adds_ ? kernels_.add : kernels_.times)(x[0], x[1], rows * size_, y);
  }

  void Backward(int64_t rows, Inputs x, const float* /*y*/, const float* dy,
                Gradients dx) override {
    for (size_t i = 0; i < 2; ++i) {
      if (dx[i] == nullptr) continue;
      if (adds_) {
        std::copy_n(dy, rows * size_, dx[i]);
      } else {
        kernels_.times(dy, x[1 - i], rows * size_, dx[i]);
      }
    }
  }

 private:
  const Kernels& kernels_;
  int64_t size_;
  bool adds_;
};

}  // namespace

StagePlan PlanActivation(const StageQuery& query) {
  return {Make<ActivationStage>, query.channels_last, query.channels_last};
}

StagePlan PlanPair(const StageQuery& query) {
  return {Make<Pair>, query.channels_last, query.channels_last};
}

}  // namespace hogpen::cpu
