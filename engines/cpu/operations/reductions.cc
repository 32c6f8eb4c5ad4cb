// Pooling, and means over axes.
#include <algorithm>

#include "engines/cpu/buffer.h"
#include "engines/cpu/stage.h"

namespace hogpen::cpu {
namespace {

class Pool final : public Stage {
 public:
  explicit Pool(const StageSpec& spec)
      : kernels_(spec.kernels),
        input_size_(ElementCount(spec.input())),
        pooling_{.height = spec.input()[1],
                 .width = spec.input()[2],
                 .channels = spec.input()[0],
                 .output_height = spec.node.shape[1],
                 .output_width = spec.node.shape[2],
                 .kernel = spec.node.Int("kernel"),
                 .stride = spec.node.Int("stride"),
                 .padding = spec.node.Int("padding")} {
    if (spec.node.operation != Operation::kMaxPool) return;
    chosen_ = Buffer(spec.max_rows * ElementCount(spec.node.shape));
    pooling_.chosen = chosen_.data();
  }

  void Forward(int64_t rows, Inputs x, float* y) override {
    pooling_.images = rows;
    kernels_.pool(pooling_, x[0], y);
  }

  void Backward(int64_t rows, Inputs /*x*/, const float* /*y*/, const float* dy,
                Gradients dx) override {
    std::fill_n(dx[0], rows * input_size_, 0.0F);
    kernels_.pool_backward(pooling_, dy, dx[0]);
  }

 private:
  const Kernels& kernels_;
  int64_t input_size_;
  Pooling pooling_;
  Buffer chosen_;
};

// Its input is `outer` matrices, and it averages the rows of each.
class Mean final : public Stage {
 public:
  explicit Mean(const StageSpec& spec)
      : kernels_(spec.kernels),
        count_(ElementCount(spec.input()) / ElementCount(spec.node.shape)),
        outer_(spec.channels_last ? 1
                                  : ElementCount({spec.input().begin(),
                                                  spec.input().begin() + spec.node.Int("axis")})),
        inner_(ElementCount(spec.node.shape) / outer_),
        share_(1.0F / static_cast<float>(count_)) {}

  void Forward(int64_t rows, Inputs x, float* y) override {
    if (inner_ == 1) return kernels_.sum_runs(x[0], rows * outer_, count_, share_, y);
    for (int64_t i = 0; i < rows * outer_; ++i) {
      kernels_.sum_rows(x[0] + (i * count_ * inner_), count_, inner_, inner_, y + (i * inner_));
    }
    kernels_.scale_floats(y, rows * outer_ * inner_, share_, y);
  }

  void Backward(int64_t rows, Inputs /*x*/, const float* /*y*/, const float* dy,
                Gradients dx) override {
    if (inner_ == 1) return kernels_.fill_runs(dy, rows * outer_, count_, share_, dx[0]);
    for (int64_t i = 0; i < rows * outer_ * count_; ++i) {
      kernels_.scale_floats(dy + (i / count_ * inner_), inner_, share_, dx[0] + (i * inner_));
    }
  }

 private:
  const Kernels& kernels_;
  int64_t count_;
  int64_t outer_;
  int64_t inner_;
  float share_;
};

}  // namespace

StagePlan PlanPool(const StageQuery& /*query*/) {
  return {.make = Make<Pool>, .takes_channels_last = true, .gives_channels_last = true};
}

StagePlan PlanMean(const StageQuery& query) {
  const bool over_pixels = query.node.Int("axis") == 1 && query.node.Int("axes") == 2;
  return {.make = Make<Mean>, .takes_channels_last = query.channels_last && over_pixels};
}

}  // namespace hogpen::cpu
