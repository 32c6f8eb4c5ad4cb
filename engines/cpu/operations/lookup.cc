// The stages whose outputs are copies of a tensor, or of its rows.
#include <algorithm>
#include <string>

#include "common/error.h"
#include "engines/cpu/stage.h"

namespace hogpen::cpu {
namespace {

class Tensor final : public Stage {
 public:
  explicit Tensor(const StageSpec& spec) : spec_(spec), size_(spec.slot(0).size) {}

  void Forward(int64_t rows, Inputs /*x*/, float* y) override {
    for (int64_t row = 0; row < rows; ++row) y = std::copy_n(spec_.Weights(0), size_, y);
  }

  void Backward(int64_t rows, Inputs /*x*/, const float* /*y*/, const float* dy,
                Gradients /*dx*/) override {
    spec_.kernels.sum_rows(dy, rows, size_, size_, spec_.Gradient(0));
  }

 private:
  StageSpec spec_;
  int64_t size_;
};

class Embedding final : public Stage {
 public:
  explicit Embedding(const StageSpec& spec)
      : spec_(spec),
        count_(ElementCount(spec.input())),
        entries_(spec.slot(0).shape[0]),
        width_(spec.slot(0).shape[1]),
        padding_(spec.node.Int("padding")) {}

  void Forward(int64_t rows, Inputs x, float* y) override {
    for (int64_t i = 0; i < rows * count_; ++i) {
      y = std::copy_n(spec_.Weights(0) + (Index(x[0][i]) * width_), width_, y);
    }
  }

  void Backward(int64_t rows, Inputs x, const float* /*y*/, const float* dy,
                Gradients dx) override {
    std::fill_n(spec_.Gradient(0), entries_ * width_, 0.0F);
    for (int64_t i = 0; i < rows * count_; ++i) {
      const int64_t index = Index(x[0][i]);
      float* const entry = spec_.Gradient(0) + (index * width_);
      if (index != padding_) spec_.kernels.add(entry, dy + (i * width_), width_, entry);
    }
    if (dx[0] != nullptr) std::fill_n(dx[0], rows * count_, 0.0F);
  }

 private:
  int64_t Index(float value) const {
    if (value > -1 && value < static_cast<double>(entries_)) return static_cast<int64_t>(value);
    throw RunError("the model failed: an embedding of " + std::to_string(entries_) +
                   " entries got the index " + std::to_string(value));
  }

  StageSpec spec_;
  int64_t count_;  // Of indices in a row.
  int64_t entries_;
  int64_t width_;
  int64_t padding_;
};

}  // namespace

StagePlan PlanTensor(const StageQuery& /*query*/) { return {.make = Make<Tensor>}; }
StagePlan PlanEmbedding(const StageQuery& /*query*/) { return {.make = Make<Embedding>}; }

StagePlan PlanForeign(const StageQuery& /*query*/) {
  throw UsageError("only the torch engine runs this model");
}

}  // namespace hogpen::cpu
