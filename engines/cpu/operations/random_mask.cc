// A mask for dropout, from a key for each row.
#include "models/graph/operations/random_mask.h"

#include <algorithm>

#include "engines/cpu/stage.h"

namespace hogpen::cpu {
namespace {

class RandomMaskStage final : public Stage {
 public:
  explicit RandomMaskStage(const StageSpec& spec)
      : kernels_(spec.kernels), mask_(RandomMaskOf(spec.node)) {}

  void Forward(int64_t rows, Inputs x, float* y) override {
    kernels_.random_mask(mask_, x[0], rows, y);
  }

  void Backward(int64_t rows, Inputs /*x*/, const float* /*y*/, const float* /*dy*/,
                Gradients dx) override {
    std::fill_n(dx[0], rows, 0.0F);
  }

 private:
  const Kernels& kernels_;
  RandomMask mask_;
};

}  // namespace

StagePlan PlanRandomMask(const StageQuery& /*query*/) { return {.make = Make<RandomMaskStage>}; }

}  // namespace hogpen::cpu
