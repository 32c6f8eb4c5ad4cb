// A linear layer, over the last axis.
#include <algorithm>

#include "engines/cpu/dense.h"
#include "engines/cpu/stage.h"

namespace hogpen::cpu {
namespace {

class Linear final : public Stage {
 public:
  explicit Linear(const StageSpec& spec)
      : vectors_(ElementCount(spec.node.shape) / spec.node.shape.back()),
        relu_(spec.relu),
        trains_(std::ranges::any_of(
            spec.node.tensors,
            [&](int tensor) { return !spec.graph.parameters()[tensor].slot.constant; })),
        dense_(spec, 0, 1, spec.max_rows * vectors_) {}

  void Pack() override { dense_.Pack(); }

  void Forward(int64_t rows, Inputs x, float* y) override {
    dense_.Forward(rows * vectors_, x[0], y, relu_);
  }

  void Backward(int64_t rows, Inputs x, const float* /*y*/, const float* dy,
                Gradients dx) override {
    if (trains_) dense_.TensorGradients(rows * vectors_, x[0], dy);
    if (dx[0] != nullptr)
      dense_.InputGradient(rows * vectors_, dy, dx[0], /*add=*/false, gates_ ? x[0] : nullptr);
  }

  bool TakeOverRelu() override { return gates_ = true; }

 private:
  int64_t vectors_;  // In a row.
  bool relu_;
  bool trains_;
  bool gates_ = false;
  Dense dense_;
};

}  // namespace

StagePlan PlanLinear(const StageQuery& /*query*/) {
  return {.make = Make<Linear>, .can_rectify = true};
}

}  // namespace hogpen::cpu
