// The stages that attention is made of.
#include "engines/cpu/buffer.h"
#include "engines/cpu/stage.h"

namespace hogpen::cpu {
namespace {

class Softmax final : public Stage {
 public:
  explicit Softmax(const StageSpec& spec)
      : kernels_(spec.kernels),
        size_(spec.node.shape.back()),
        vectors_(ElementCount(spec.node.shape) / size_) {}

  void Forward(int64_t rows, Inputs x, float* y) override {
    kernels_.softmax(x[0], rows * vectors_, size_, y);
  }

  void Backward(int64_t rows, Inputs /*x*/, const float* y, const float* dy,
                Gradients dx) override {
    kernels_.softmax_backward(y, dy, rows * vectors_, size_, dx[0]);
  }

 private:
  const Kernels& kernels_;
  int64_t size_;
  int64_t vectors_;  // In a row.
};

// The product of small dense matrices, rows x depth and depth x columns.
class SmallGemm {
 public:
  // With `transposed`, the left one lies as depth x rows.
  SmallGemm(const Kernels& kernels, int64_t rows, int64_t depth, int64_t columns, bool transposed)
      : kernels_(kernels),
        columns_(columns),
        left_rows_(Ramp(rows, transposed ? 1 : depth)),
        left_depth_(Ramp(depth, transposed ? rows : 1)),
        result_rows_(Ramp(rows, columns)) {}

  void Run(const float* left, const float* right, float* result) const {
    kernels_.multiply({.rows = std::ssize(left_rows_),
                       .columns = columns_,
                       .depth = std::ssize(left_depth_),
                       .a = left,
                       .a_rows = left_rows_.data(),
                       .a_depth = left_depth_.data(),
                       .b = right,
                       .b_stride = columns_,
                       .b_panel_stride = kernels_.panel,
                       .c = result,
                       .c_rows = result_rows_.data()});
  }

 private:
  const Kernels& kernels_;
  int64_t columns_;
  Offsets left_rows_;
  Offsets left_depth_;
  Offsets result_rows_;
};

// Products of m x k and k x n.
class Matmul final : public Stage {
 public:
  explicit Matmul(const StageSpec& spec)
      : kernels_(spec.kernels),
        m_(spec.input()[spec.input().size() - 2]),
        k_(spec.input().back()),
        n_(spec.node.shape.back()),
        matrices_(ElementCount(spec.node.shape) / (m_ * n_)),
        forward_(kernels_, m_, k_, n_, /*transposed=*/false),
        to_left_(kernels_, m_, n_, k_, /*transposed=*/false),
        to_right_(kernels_, k_, m_, n_, /*transposed=*/true),
        transposed_(spec.input_gradient ? k_ * n_ : 0) {}

  void Forward(int64_t rows, Inputs x, float* y) override {
    for (int64_t i = 0; i < rows * matrices_; ++i)
      forward_.Run(x[0] + (i * m_ * k_), x[1] + (i * k_ * n_), y + (i * m_ * n_));
  }

  void Backward(int64_t rows, Inputs x, const float* /*y*/, const float* dy,
                Gradients dx) override {
    for (int64_t i = 0; i < rows * matrices_; ++i, dy += m_ * n_) {
      if (dx[1] != nullptr) to_right_.Run(x[0] + (i * m_ * k_), dy, dx[1] + (i * k_ * n_));
      if (dx[0] == nullptr) continue;
      kernels_.transpose({.rows = k_,
                          .columns = n_,
                          .from = x[1] + (i * k_ * n_),
                          .from_stride = n_,
                          .to = transposed_.data(),
                          .to_stride = k_});
      to_left_.Run(dy, transposed_.data(), dx[0] + (i * m_ * k_));
    }
  }

 private:
  const Kernels& kernels_;
  int64_t m_;
  int64_t k_;
  int64_t n_;
  int64_t matrices_;  // In a row.
  SmallGemm forward_;
  SmallGemm to_left_;  // These two give the gradients.
  SmallGemm to_right_;
  Buffer transposed_;  // One matrix of the right input.
};

}  // namespace

StagePlan PlanSoftmax(const StageQuery& /*query*/) { return {.make = Make<Softmax>}; }
StagePlan PlanMatmul(const StageQuery& /*query*/) { return {.make = Make<Matmul>}; }

}  // namespace hogpen::cpu
